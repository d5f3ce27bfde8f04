"""One process for each request. All that it prints on standard output is the reply."""

from hilbench._probe.script import Script
from hilbench._subject.routes.base import CommandBuilder, Route

_LONGEST_ARGUMENT = 100_000  # bytes; Linux allows 128 KiB


class ProcessRoute(Route):
    """The request takes the placeholder's place, or else is standard input (route_process.c)."""

    placeholder = "{input}"
    precedence = 30
    has_process_per_request = True

    @property
    def longest_request(self) -> int | None:
        return _LONGEST_ARGUMENT if self.placeholder_is_used else super().longest_request

    def why_unsendable(self, request: str) -> str | None:
        if self.placeholder_is_used and "\0" in request:
            return "a request holds a NUL character, which an argument cannot"
        return None

    def send(self, script: Script, request: str, command: CommandBuilder) -> None:
        argv, environment = command(self.settings.format_request(request))
        stdin = b"" if self.placeholder_is_used else self.frame(request)
        script.run(argv, environment, stdin, self.settings.exit_codes)


ROUTES = {"process": ProcessRoute}
