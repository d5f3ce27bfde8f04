"""Passwords, which no lab file holds."""

import os
from typing import Any

from pydantic import model_validator

from hilbench._transports.base import TransportSettings
from hilbench_base.config import FilePath, NestedError
from hilbench_base.errors import UsageError
from hilbench_base.tables import read_text


class SettingsWithPassword(TransportSettings):
    """The settings of a transport that logs in. They say where the password is kept."""

    password_env: str | None = None
    password_file: FilePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_password_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if "password" in data:
            raise NestedError(
                ("password",), "does not belong in a lab file; use password_env or password_file"
            )
        if "password_env" in data and "password_file" in data:
            raise NestedError(("password_file",), "cannot go with password_env; keep one")
        return data

    def read_password(self) -> str | None:
        if self.password_file:
            lines = read_text(self.password_file).splitlines()
            return lines[0] if lines else ""
        if not self.password_env:
            return None
        if self.password_env not in os.environ:
            raise UsageError(
                f"the variable {self.password_env} is not set; put the board's password in it"
            )
        return os.environ[self.password_env]
