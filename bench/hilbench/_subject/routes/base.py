"""What a route provides: its checks of the settings, its steps, and how it sends a request."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol

from hilbench._probe.script import Script

_LINE_ENDS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n"}
_LONGEST_LENGTH16 = 0xFFFF  # bytes


class RouteSettings(Protocol):
    """The part of LaunchSettings that routes read. Importing that class would be a cycle."""

    @property
    def socket(self) -> str | None: ...
    @property
    def pty(self) -> bool: ...
    @property
    def framing(self) -> str: ...
    @property
    def line_end(self) -> str: ...
    @property
    def exit_codes(self) -> list[int]: ...
    def mentions(self, placeholder: str) -> bool: ...
    def format_request(self, request: str) -> str: ...


class Command(NamedTuple):
    """How one process of the subject is started."""

    argv: list[str]
    environment: dict[str, str]


# Gives the subject's command, with this text in place of the route's placeholder.
CommandBuilder = Callable[[str], Command]


class Route:
    """One way for requests to reach the subject, and for its replies to come back.

    The defaults suit a subject that stays up, and takes requests as `framing` and `line_end` say.
    """

    # Text in `args` or `env` that this route fills in. It implies the route; others refuse it.
    placeholder: ClassVar[str | None] = None
    # What takes its place when the subject starts. With None it is left as it is.
    placeholder_value: ClassVar[str | None] = None
    # With no `via`, the implied route of the highest precedence is taken.
    precedence: ClassVar[int] = 1
    # If so, `send` starts the subject, which is never ready and never waits for a request.
    has_process_per_request: ClassVar[bool] = False

    def __init__(self, settings: RouteSettings) -> None:
        self.settings = settings

    @property
    def placeholder_is_used(self) -> bool:
        return self.placeholder is not None and self.settings.mentions(self.placeholder)

    @property
    def is_implied(self) -> bool:
        """Whether the other settings call for this route."""
        return self.placeholder_is_used

    def check_settings(self) -> None:
        """Raises NestedError if the settings lack something that this route needs."""

    @property
    def longest_request(self) -> int | None:
        """The limit in bytes, before framing, or None if there is none."""
        return _LONGEST_LENGTH16 if self.settings.framing == "length16" else None

    def why_unsendable(self, request: str) -> str | None:
        """What, other than its size, keeps this request from being sent."""
        return None

    def before_start(self, script: Script) -> None:
        """Adds the steps that select and set up its counterpart in the probe."""

    def select_framing(self, script: Script) -> None:
        """Adds the step that says where a reply ends. With none, a reply is a line."""
        if self.settings.framing == "length16":
            script.add("use-length16")

    def frame(self, request: str) -> bytes:
        """The bytes that the subject is sent for a request."""
        data = self.settings.format_request(request).encode()
        if self.settings.framing == "length16":
            return len(data).to_bytes(2, "little") + data
        return data + _LINE_ENDS[self.settings.line_end]

    def send(self, script: Script, request: str, command: CommandBuilder) -> None:
        """Adds the steps that send one request and wait for its reply."""
        script.ask(self.frame(request))

    @property
    def needs_flush_hint(self) -> bool:
        """Whether a silent subject may only be buffering its output, which `pty` would stop."""
        return False
