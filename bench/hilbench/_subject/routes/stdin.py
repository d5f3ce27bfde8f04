"""Requests on standard input, and replies on standard output."""

from hilbench._subject.routes.base import Route


class StdinRoute(Route):
    """The route when nothing implies another. It is the probe's default too, so it has no step."""

    precedence = 0

    @property
    def is_implied(self) -> bool:
        return True

    @property
    def needs_flush_hint(self) -> bool:
        return not self.settings.pty


ROUTES = {"stdin": StdinRoute}
