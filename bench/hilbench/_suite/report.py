"""A suite's `report` section."""

import base64
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator

from hilbench._record import ReportInfo
from hilbench_base.config import FilePath, Section, one_or_many

LARGEST_LOGO = 256 << 10
_LOGO_TYPES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "svg+xml": rb"(?s).*<svg\b"}
_USUAL_ROLES = ["Tested by", "Approved by"]

Line = Annotated[str, Field(max_length=200)]


class ReportSection(Section):
    """What a suite adds to its report. It is all recorded, so a report needs no other file."""

    title: Line = ""
    vendor: Line = ""
    product: Line = ""
    serial_number: dict[str, Line] = Field(default_factory=dict)  # by target
    operator: Line = ""
    logo: str | None = None
    show_arguments: bool = False  # they may hold passwords
    requirements: dict[str, Line] = Field(default_factory=dict)
    sign_off: Annotated[list[Line], one_or_many] = Field(default_factory=list, max_length=20)

    @field_validator("serial_number", mode="before")
    @classmethod
    def _one_for_all_targets(cls, value: Any) -> Any:
        return {"": value} if isinstance(value, str) else value

    @field_validator("sign_off", mode="before")
    @classmethod
    def _yes_or_no(cls, value: Any) -> Any:
        answers = {"true": _USUAL_ROLES, "yes": _USUAL_ROLES, "false": [], "no": []}
        return answers.get(value.lower(), value) if isinstance(value, str) else value

    @field_validator("logo")
    @classmethod
    def _as_data_url(cls, name: str, info: ValidationInfo) -> str:
        path: Path = TypeAdapter(FilePath).validate_python(name, context=info.context)
        try:
            if not path.is_file():
                raise ValueError(f"{path} is not a file")
            if path.stat().st_size > LARGEST_LOGO:
                limit = f"{LARGEST_LOGO >> 10} KiB"
                raise ValueError(f"{path} is larger than the limit of {limit}; scale it down")
            content = path.read_bytes()
        except OSError as error:
            raise ValueError(f"cannot read {path} ({error.strerror})") from None
        for subtype, signature in _LOGO_TYPES.items():
            if re.match(signature, content):
                return f"data:image/{subtype};base64,{base64.b64encode(content).decode()}"
        raise ValueError(f"{path} is not a PNG, JPEG or SVG picture")

    def for_target(self, name: str) -> ReportInfo:
        serial_number = self.serial_number.get(name, self.serial_number.get("", ""))
        return ReportInfo.model_validate(self.model_dump() | {"serial_number": serial_number})
