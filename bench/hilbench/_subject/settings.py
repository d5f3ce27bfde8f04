"""The subject, as a suite describes it."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from hilbench._probe.patterns import to_posix
from hilbench._subject.outputs import OutputPath
from hilbench._subject.reported_metric import ReportedMetrics
from hilbench._subject.routes import routes
from hilbench._subject.routes.base import INPUT as INPUT
from hilbench._subject.routes.base import Route
from hilbench._subject.routes.http import check_headers
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.config import FilePath, NestedError, Section, any_case, one_or_many, suggest
from hilbench_base.fields import Arguments, Pattern, Text, Timeout

if TYPE_CHECKING:
    Via = str
else:  # a Literal, so that the error message and the schema list the choices
    Via = Literal[tuple(routes())]

_LONGEST_SOCKET_PATH = 107  # bytes
_LAST_PORT = 65535
_LONGEST_REPLY = 1 << 20  # bytes
_Framing = Literal["line", "length16", "length16be", "length32", "length32be", "close", "resp"]


def _check_target_pattern(pattern: str) -> str:
    to_posix(pattern)
    return pattern


# A regular expression that is matched on the target.
TargetPattern = Annotated[str, Field(min_length=1), AfterValidator(_check_target_pattern)]


def _is_port(digits: str) -> bool:
    return len(digits) <= len(str(_LAST_PORT)) and 1 <= int(digits) <= _LAST_PORT


class LaunchSettings(Section):
    """How to run the subject and read it. The subject gives defaults; a scenario may override."""

    args: Arguments = Field(default_factory=list)
    env: dict[Text, Text] = Field(default_factory=dict)
    ready: TargetPattern | None = None
    ready_file: Annotated[Text, Field(min_length=1)] | None = None
    socket: Annotated[Text, Field(min_length=1)] | None = None
    via: Annotated[Via, any_case] | None = None
    pty: bool = False
    connection: Annotated[Literal["lasting", "per-request"], any_case] = "lasting"
    headers: Annotated[dict[Text, Text], AfterValidator(check_headers)] = Field(
        default_factory=dict
    )
    framing: Annotated[_Framing, any_case] = "line"
    line_end: Annotated[Literal["lf", "cr", "crlf", "none"], any_case] = "lf"
    request_format: Text = INPUT
    request_encoding: Annotated[Literal["text", "escaped", "hex", "file"], any_case] = "text"
    reply_encoding: Annotated[Literal["text", "hex"], any_case] = "text"
    reply_size: Annotated[int, Field(ge=1, le=_LONGEST_REPLY)] | None = None
    reply_end: TargetPattern | None = None
    echo: bool = False
    ignore: TargetPattern | None = None
    error_reply: Pattern | None = None
    timeout: Timeout = 30
    exit_codes: Annotated[list[Annotated[int, Field(ge=0, le=255)]], one_or_many] = Field(
        default=[0], min_length=1
    )
    outputs: Annotated[list[OutputPath], one_or_many] = Field(default_factory=list)
    # A kind's `metrics` are those that the bench measures.
    reported_metrics: ReportedMetrics = Field(default_factory=dict, alias="metrics")
    setup: Annotated[list[Text], one_or_many] = Field(default_factory=list)
    teardown: Annotated[list[Text], one_or_many] = Field(default_factory=list)

    @field_validator("socket")
    @classmethod
    def _path_or_port(cls, value: str) -> str:
        if value.isascii() and value.isdigit() and not _is_port(value):
            raise ValueError(f"a port is from 1 to {_LAST_PORT}")
        if len(value.encode()) > _LONGEST_SOCKET_PATH:
            raise ValueError(f"a socket's path is at most {_LONGEST_SOCKET_PATH} bytes")
        if ":" in value and value.rpartition(":")[2].isdigit():
            raise ValueError(
                "give the port alone; the probe connects to it on the target's 127.0.0.1"
            )
        return value

    @field_validator("request_format")
    @classmethod
    def _holds_the_request(cls, value: str) -> str:
        if INPUT not in value:
            raise ValueError(f"must hold {INPUT}, where each request goes")
        return value

    def mentions(self, placeholder: str) -> bool:
        """Whether `args` or `env` holds that text."""
        return any(placeholder in text for text in (*self.args, *self.env.values()))

    def format_request(self, request: str) -> str:
        """The request, with the text of `request_format` around it."""
        return self.request_format.replace(INPUT, request)

    def without_end_mark(self, reply: str) -> str:
        """A reply up to where `reply_end` matches its last line."""
        if not self.reply_end or self.has_process_per_request:
            return reply
        last_line = reply.rfind("\n") + 1
        mark = re.search(self.reply_end, reply[last_line:], re.ASCII)
        return reply[: last_line + mark.start()].removesuffix("\n") if mark else reply

    @property
    def request_folder(self) -> Path:
        """Where on the host a file is looked for that a request names."""
        return Path()

    @property
    def attaches_input(self) -> bool:
        """Whether each request is the name of a file on the host, whose content is sent."""
        return self.route.attaches_input

    @property
    def route_name(self) -> str:
        """`via`, or else the route that the other settings imply."""
        if self.via:
            return self.via
        implied = [name for name, route in routes().items() if route(self).is_implied]
        return max(implied, key=lambda name: routes()[name].precedence)

    @property
    def route(self) -> Route:
        """How requests reach the subject."""
        return routes()[self.route_name](self)

    @property
    def has_process_per_request(self) -> bool:
        """Whether the subject is started afresh for each request, and so never waits for one."""
        return self.route.has_process_per_request

    @property
    def announces_itself(self) -> bool:
        """Whether a line, a file or a socket shows when the subject is ready."""
        has_sign = bool(self.ready or self.ready_file or self.socket)
        return has_sign and not self.has_process_per_request

    def check_route(self) -> None:
        """Raises NestedError if the route and the other settings do not go together."""
        self.route.check_settings()
        self.route.check_framing()
        for name, other in routes().items():
            used = other(self).used_placeholders
            if used and name != self.route_name:
                problem = f"{used[0]} needs `via: {name}`, and this is `via: {self.route_name}`"
                raise NestedError(("args",), problem)
        if self.headers and self.route_name == "socket":
            raise NestedError(("headers",), "needs `via: http`")


def _relative_if_so_given(
    value: Any, to_path: ValidatorFunctionWrapHandler, info: ValidationInfo
) -> Path:
    """With a root, an absolute `binary` is inside it, and a relative one is on the host."""
    path: Path = to_path(value)
    if info.data.get("root") and not str(value).startswith("/"):
        return Path(os.path.relpath(path))
    return path


class SubjectSettings(LaunchSettings):
    """The program under test: its files, and the defaults for running it."""

    name: str = Field(min_length=1)
    root: dict[Arch, FilePath] = Field(default_factory=dict)
    binary: dict[Arch, Annotated[FilePath, WrapValidator(_relative_if_so_given)]] = Field(
        min_length=1
    )
    files: Annotated[list[FilePath], one_or_many] = Field(default_factory=list)
    libraries: dict[Arch, Annotated[list[FilePath], one_or_many]] = Field(default_factory=dict)
    symbols: dict[Arch, Annotated[list[FilePath], one_or_many]] = Field(default_factory=dict)
    keep_core: bool = False
    build: Annotated[list[Text], one_or_many] = Field(default_factory=list)

    @field_validator("root", "binary", "libraries", "symbols", mode="before")
    @classmethod
    def _one_for_each_arch(cls, value: Any) -> Any:
        if isinstance(value, str | list):
            return dict.fromkeys(ARCHITECTURES, value)
        if isinstance(value, dict):
            for arch in value:
                if arch not in ARCHITECTURES:
                    problem = f"unknown architecture; {suggest(arch, ARCHITECTURES)}"
                    raise NestedError((arch,), problem)
        return value
