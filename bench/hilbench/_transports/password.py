"""Passwords, which no lab file holds."""

import os
from typing import Any

from pydantic import model_validator

from hilbench_base.config import FilePath, NestedError, Section
from hilbench_base.errors import UsageError
from hilbench_base.tables import read_text


class WithPassword(Section):
    password_env: str | None = None
    password_file: FilePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _none_in_the_open(cls, data: Any) -> Any:
        if isinstance(data, dict) and "password" in data:
            raise NestedError(
                ("password",), "does not belong in a lab file; use password_env or password_file"
            )
        if isinstance(data, dict) and "password_env" in data and "password_file" in data:
            raise NestedError(("password_file",), "cannot go with password_env; keep one")
        return data

    def read_password(self) -> str | None:
        if self.password_file:
            return next(iter(read_text(self.password_file).splitlines()), "")
        if self.password_env and self.password_env not in os.environ:
            raise UsageError(
                f"the variable {self.password_env} is not set; put the board's password in it"
            )
        return os.environ[self.password_env] if self.password_env else None
