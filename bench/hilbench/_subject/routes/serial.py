"""Requests and replies on a serial line, whose path the subject is given."""

from hilbench._probe.script import Script
from hilbench._subject.routes.base import Route
from hilbench_base.config import NestedError

_LINK = "./hilbench-serial"


class SerialRoute(Route):
    """A pseudo-terminal plays the line, behind a link in the subject's folder (route_serial.c)."""

    placeholder = "{serial}"
    placeholder_value = _LINK
    precedence = 20

    def check_settings(self) -> None:
        if not self.placeholder_is_used:
            raise NestedError(
                ("via",), f"needs {self.placeholder} in `args` or `env`, where the line's path goes"
            )

    def before_start(self, script: Script) -> None:
        script.add("use-serial", _LINK)


ROUTES = {"serial": SerialRoute}
