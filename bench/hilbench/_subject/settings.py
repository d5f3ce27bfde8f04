"""The subject, as a suite describes it."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from hilbench._probe.patterns import to_posix
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.config import FilePath, NestedError, Section, any_case, one_or_many, suggest
from hilbench_base.fields import Arguments, Pattern, Text, Timeout

Via = Literal["stdin", "socket", "serial", "process"]
INPUT, SERIAL = "{input}", "{serial}"
_LONGEST_SOCKET_PATH = 107


def _check_target_pattern(pattern: str) -> str:
    to_posix(pattern)
    return pattern


# A regular expression that is matched on the target.
TargetPattern = Annotated[str, Field(min_length=1), AfterValidator(_check_target_pattern)]


class LaunchSettings(Section):
    """How to run the subject and read it. The subject gives defaults, and a scenario may set its own."""

    args: Arguments = Field(default_factory=list)
    env: dict[Text, Text] = Field(default_factory=dict)
    ready: TargetPattern | None = None
    ready_file: Annotated[Text, Field(min_length=1)] | None = None
    socket: Annotated[Text, Field(min_length=1)] | None = None
    via: Annotated[Via, any_case] | None = None
    pty: bool = False
    framing: Annotated[Literal["line", "length16"], any_case] = "line"
    line_end: Annotated[Literal["lf", "cr", "crlf"], any_case] = "lf"
    request_format: Text = INPUT
    ignore: TargetPattern | None = None
    error_reply: Pattern | None = None
    timeout: Timeout = 30
    exit_codes: Annotated[list[Annotated[int, Field(ge=0, le=255)]], one_or_many] = Field(
        default=[0], min_length=1
    )
    setup: Annotated[list[Text], one_or_many] = Field(default_factory=list)
    teardown: Annotated[list[Text], one_or_many] = Field(default_factory=list)

    @field_validator("socket")
    @classmethod
    def _path_or_port(cls, value: str) -> str:
        if (
            value.isascii()
            and value.isdigit()
            and not (len(value) < 6 and 0 < int(value) < 1 << 16)
        ):
            raise ValueError("a port is from 1 to 65535")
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
        return any(placeholder in word for word in (*self.args, *self.env.values()))

    @property
    def route(self) -> Via:
        """How requests reach the subject: `via`, or else what the other settings imply."""
        if self.via:
            return self.via
        if self.mentions(INPUT):
            return "process"
        return "serial" if self.mentions(SERIAL) else "socket" if self.socket else "stdin"

    @property
    def has_process_per_request(self) -> bool:
        """Whether the subject is started afresh for each request, and so never waits for one."""
        return self.route == "process"

    @property
    def announces_itself(self) -> bool:
        return self.route != "process" and bool(self.ready or self.ready_file or self.socket)

    def check_route(self) -> None:
        if self.route == "socket" and not self.socket:
            raise NestedError(("via",), "needs `socket`: a path, or a TCP port")
        if self.route == "serial" and not self.mentions(SERIAL):
            raise NestedError(
                ("via",), f"needs {SERIAL} in `args` or `env`, where the line's path goes"
            )
        for placeholder, route in ((INPUT, "process"), (SERIAL, "serial")):
            if self.mentions(placeholder) and self.route != route:
                raise NestedError(
                    ("args",),
                    f"{placeholder} needs `via: {route}`, and this is `via: {self.route}`",
                )


class SubjectSettings(LaunchSettings):
    name: str = Field(min_length=1)
    binary: dict[Arch, FilePath] = Field(min_length=1)
    files: Annotated[list[FilePath], one_or_many] = Field(default_factory=list)
    libraries: dict[Arch, Annotated[list[FilePath], one_or_many]] = Field(default_factory=dict)
    build: Annotated[list[Text], one_or_many] = Field(default_factory=list)

    @field_validator("binary", "libraries", mode="before")
    @classmethod
    def _one_for_each_arch(cls, value: Any) -> Any:
        if isinstance(value, str | list):
            return dict.fromkeys(ARCHITECTURES, value)
        for arch in value if isinstance(value, dict) else ():
            if arch not in ARCHITECTURES:
                raise NestedError((arch,), f"unknown architecture; {suggest(arch, ARCHITECTURES)}")
        return value
