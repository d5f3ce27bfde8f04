"""Requests and replies on connections to a Unix socket or a TCP port."""

from hilbench._probe.script import Script
from hilbench._subject.routes.base import Route
from hilbench_base.config import NestedError


class SocketRoute(Route):
    """Begins with the connection that showed the subject to be ready (route_socket.c)."""

    precedence = 10
    has_connections = True

    @property
    def is_implied(self) -> bool:
        return bool(self.settings.socket)

    def check_settings(self) -> None:
        if not self.settings.socket:
            raise NestedError(("via",), "needs `socket`: a path, or a TCP port")

    def before_start(self, script: Script) -> None:
        ends_by_close = self.settings.framing == "close"
        connection = "per-request" if ends_by_close else self.settings.connection
        # With nothing else to end a request, the subject must be reading to the end of the stream.
        half_closes = ends_by_close and not self.line_end
        script.add("use-socket", connection, half_closes)


ROUTES = {"socket": SocketRoute}
