"""Requests and replies on one lasting connection to a Unix socket or a TCP port."""

from hilbench._probe.script import Script
from hilbench._subject.routes.base import Route
from hilbench_base.config import NestedError


class SocketRoute(Route):
    """Keeps the connection that showed the subject to be ready (route_socket.c)."""

    precedence = 10

    @property
    def is_implied(self) -> bool:
        return bool(self.settings.socket)

    def check_settings(self) -> None:
        if not self.settings.socket:
            raise NestedError(("via",), "needs `socket`: a path, or a TCP port")

    def before_start(self, script: Script) -> None:
        script.add("use-socket")


ROUTES = {"socket": SocketRoute}
