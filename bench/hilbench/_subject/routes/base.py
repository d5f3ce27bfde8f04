"""What a route provides: its checks of the settings, its steps, and how it sends a request."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from hilbench._probe.script import Script
from hilbench._subject.routes.encoding import Unsendable, from_escaped, from_file, from_hex
from hilbench_base.config import NestedError

INPUT = "{input}"  # stands for the request
_LINE_ENDS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n", "none": b""}
# For each framing by length: the size of the prefix, and whether it is big-endian.
_PREFIXES = {
    "length16": (2, False),
    "length32": (4, False),
    "length16be": (2, True),
    "length32be": (4, True),
}


class RouteSettings(Protocol):
    """The part of LaunchSettings that routes read. Importing that class would be a cycle."""

    @property
    def socket(self) -> str | None: ...
    @property
    def connection(self) -> str: ...
    @property
    def headers(self) -> dict[str, str]: ...
    @property
    def pty(self) -> bool: ...
    @property
    def framing(self) -> str: ...
    @property
    def line_end(self) -> str: ...
    @property
    def request_format(self) -> str: ...
    @property
    def request_encoding(self) -> str: ...
    @property
    def request_folder(self) -> Path: ...
    @property
    def reply_encoding(self) -> str: ...
    @property
    def reply_size(self) -> int | None: ...
    @property
    def reply_end(self) -> str | None: ...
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
    # Further placeholders, each with the text that always takes its place.
    fixed_placeholders: ClassVar[dict[str, str]] = {}
    # With no `via`, the implied route of the highest precedence is taken.
    precedence: ClassVar[int] = 1
    # If so, `send` starts the subject, which is never ready and never waits for a request.
    has_process_per_request: ClassVar[bool] = False
    # If so, each of several clients has a connection of its own.
    has_connections: ClassVar[bool] = False

    def __init__(self, settings: RouteSettings) -> None:
        self.settings = settings

    @property
    def placeholder_is_used(self) -> bool:
        return self.placeholder is not None and self.settings.mentions(self.placeholder)

    @property
    def used_placeholders(self) -> list[str]:
        """Those of its own that the settings hold."""
        names = [self.placeholder, *self.fixed_placeholders]
        return [name for name in names if name and self.settings.mentions(name)]

    @property
    def is_implied(self) -> bool:
        """Whether the other settings call for this route."""
        return bool(self.used_placeholders)

    def check_settings(self) -> None:
        """Raises NestedError if the settings lack something that this route needs."""

    def check_framing(self) -> None:
        """Raises NestedError unless the settings give one way to find the end of a reply."""
        settings = self.settings
        ways = [name for name in ("reply_end", "reply_size") if getattr(settings, name)]
        if settings.framing != "line":
            ways.append("framing")
        if len(ways) > 1:
            raise NestedError((ways[0],), f"give this or `{ways[1]}`, not both")
        if settings.framing == "close" and not self.has_connections:
            raise NestedError(("framing",), "`close` needs a `socket`")
        if settings.reply_encoding == "hex" and not ways:
            problem = "a binary reply is no line; say where it ends with `framing` or `reply_size`"
            raise NestedError(("reply_encoding",), problem)

    def before_start(self, script: Script) -> None:
        """Adds the steps that select and set up its counterpart in the probe."""

    def select_framing(self, script: Script) -> None:
        """Adds the step that says where a reply ends. With none, a reply is made of lines."""
        framing = self.settings.framing
        if framing in _PREFIXES:
            script.add("use-length-prefix", *_PREFIXES[framing])
        elif framing != "line":
            script.add(f"use-{framing}")
        elif self.settings.reply_size:
            script.add("use-fixed-size", self.settings.reply_size)

    @property
    def attaches_input(self) -> bool:
        """Whether each request is the name of a file on the host, whose content is sent."""
        return self.settings.request_encoding == "file"

    def attached_file(self, request: str) -> Path | None:
        """The file on the host whose content is sent for that request, if one is."""
        if not self.attaches_input:
            return None
        return self.settings.request_folder / self.settings.format_request(request).strip()

    def encode(self, request: str) -> bytes:
        """A request's bytes, before they are framed. Raises Unsendable."""
        if path := self.attached_file(request):
            return from_file(path)
        text = self.settings.format_request(request)
        if self.settings.request_encoding == "hex":
            return from_hex(text)
        if self.settings.request_encoding == "escaped":
            return from_escaped(text)
        return text.encode()

    @property
    def line_end(self) -> bytes:
        """What follows a request that is not framed by its length."""
        if self.settings.request_encoding in ("hex", "file"):
            return b""
        if self.settings.framing == "resp":
            return b"\r\n"
        return _LINE_ENDS[self.settings.line_end]

    def frame(self, request: str) -> bytes:
        """The bytes that the subject is sent for a request. Raises Unsendable."""
        data = self.encode(request)
        if self.settings.framing not in _PREFIXES:
            return data + self.line_end
        size, is_big_endian = _PREFIXES[self.settings.framing]
        check_size(data, (1 << 8 * size) - 1)
        return len(data).to_bytes(size, "big" if is_big_endian else "little") + data

    def send(self, script: Script, request: str, command: CommandBuilder) -> None:
        """Adds the steps that send one request and wait for its reply."""
        script.ask(self.frame(request))

    def begin_request(self, script: Script, request: str, command: CommandBuilder) -> None:
        """Adds the first half of those, which does not wait."""
        script.add("send", self.frame(request))

    def await_reply(self, script: Script) -> None:
        """Adds the second half."""
        script.add("await-reply")

    @property
    def needs_flush_hint(self) -> bool:
        """Whether a silent subject may only be buffering its output, which `pty` would stop."""
        return False


def check_size(request: bytes, limit: int) -> None:
    if len(request) > limit:
        raise Unsendable(
            f"a request of {len(request):,} bytes is past the limit of {limit:,} for this route"
        )
