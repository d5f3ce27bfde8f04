"""What a program's listening sockets speak, and which of them to ask."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from hilbench._probe.survey import Listener
from hilbench_base.text import quote

Protocol = Literal["http", "resp"]

# Each request, and the start of a reply that settles the matter. Neither changes anything. With a
# Host header, Redis would log an attack.
GREETINGS = (b"GET / HTTP/1.0\r\n\r\n", b"HTTP/1.", b"PING\r\n", b"+PONG\r\n")
_STATUS_LINE = re.compile(rb"HTTP/1\.[0-9] ([0-9]{3})")
_RESP_REPLY = re.compile(rb"\+PONG\r\n|-(NOAUTH|LOADING|DENIED|NOPERM|BUSY) ")
_WILDCARDS = ("0.0.0.0", "127.0.0.1", "::ffff:0.0.0.0", "::ffff:127.0.0.1")


def setting_for(listener: Listener) -> str:
    """Its value for the key `socket`."""
    if listener.port:
        return str(listener.port)
    return f"./{listener.address}" if listener.address.isdigit() else listener.address


def http_status(listener: Listener) -> int | None:
    """With which it answered `GET /`."""
    match = _STATUS_LINE.match(listener.heard[1]) if len(listener.heard) > 1 else None
    return int(match[1]) if match else None


def protocol_of(listener: Listener) -> Protocol | None:
    if http_status(listener):
        return "http"
    if len(listener.heard) > 2 and _RESP_REPLY.match(listener.heard[2]):
        return "resp"
    return None


def banner_of(listener: Listener) -> str:
    """What it says to a new connection before it is asked."""
    return listener.heard[0].decode(errors="replace") if listener.heard else ""


def accepted_greeting(listener: Listener) -> str | None:
    """A request that it is known to answer well."""
    if http_status(listener) in range(200, 300):
        return "GET /"
    if protocol_of(listener) == "resp" and listener.heard[2].startswith(b"+"):
        return "PING"
    return None


def name_of(listener: Listener) -> str:
    if listener.port:
        return f"{listener.protocol.upper()} port {listener.port}"
    return f"the Unix socket {quote(listener.address)}"


def describe(listener: Listener) -> str:
    """A sentence about the program."""
    listens = f"It listens on {name_of(listener)}"
    if not listener.is_reachable:
        return f"{listens}, {_why_unreachable(listener)}."
    if status := http_status(listener):
        return f"{listens}, and speaks HTTP there: `GET /` gets the status {status}."
    if protocol_of(listener) == "resp":
        return f"{listens}, and speaks Redis's protocol there."
    if len(listener.heard) == 1:  # it was sent nothing
        return f"{listens}."
    return f"{listens}, and speaks neither HTTP nor Redis's protocol there."


def _why_unreachable(listener: Listener) -> str:
    if listener.protocol == "udp":
        return "and the bench sends no datagrams"
    if listener.address.startswith("@"):
        return "whose name is abstract, and the bench needs a path"
    if not listener.port:
        return "which takes no stream connection from its working directory"
    if listener.address in _WILDCARDS:
        return "but another program listens there too, or it takes no connection"
    return f"at {listener.address} alone, and the bench connects to 127.0.0.1"


def choose(
    listeners: Sequence[Listener], *, wants_http: bool | None, is_named: Callable[[str], bool]
) -> Listener | None:
    """The likeliest to take the requests. `wants_http` is None if there are none to tell by."""

    def rank(listener: Listener) -> tuple[object, ...]:
        protocol = protocol_of(listener)
        suits_requests = wants_http is None or wants_http == (protocol == "http")
        return (
            not suits_requests,
            protocol is None,
            not is_named(setting_for(listener)),
            accepted_greeting(listener) is None,
            not listener.port,
            listener.port,
        )

    return min((each for each in listeners if each.is_reachable), key=rank, default=None)
