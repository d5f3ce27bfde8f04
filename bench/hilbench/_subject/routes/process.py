"""One process for each request. All that it prints on standard output, or a file, is the reply."""

from typing import ClassVar

from hilbench._probe.script import Script
from hilbench._subject.routes.base import INPUT, CommandBuilder, Route, check_size
from hilbench._subject.routes.encoding import Unsendable
from hilbench_base.config import NestedError

OUTPUT = "{output}"
_OUTPUT_FILE = "hilbench-output"
_LONGEST_ARGUMENT = 100_000  # bytes; Linux allows 128 KiB


class ProcessRoute(Route):
    """The request takes the placeholder's place, or else is standard input (route_process.c)."""

    placeholder = INPUT
    fixed_placeholders: ClassVar[dict[str, str]] = {OUTPUT: _OUTPUT_FILE}
    precedence = 30
    has_process_per_request = True

    def check_framing(self) -> None:
        """A reply ends with its process."""
        if self.placeholder_is_used and self.settings.request_encoding != "text":
            problem = f"an argument is text; remove {INPUT} to send the bytes as standard input"
            raise NestedError(("request_encoding",), problem)

    def select_framing(self, script: Script) -> None:
        if self.settings.reply_encoding == "hex":
            script.add("use-close")  # as lines, its carriage returns would be lost

    def frame(self, request: str) -> bytes:
        if not self.placeholder_is_used:
            return super().frame(request)
        argument = self.encode(request)
        check_size(argument, _LONGEST_ARGUMENT)
        if b"\0" in argument:
            raise Unsendable("a request holds a NUL character, which an argument cannot")
        return argument

    def send(self, script: Script, request: str, command: CommandBuilder) -> None:
        self._expect_output_file(script)
        argv, environment = command(self.settings.format_request(request))
        script.run(argv, environment, self._stdin(request), self.settings.exit_codes)

    def begin_request(self, script: Script, request: str, command: CommandBuilder) -> None:
        self._expect_output_file(script)
        script.spawn(*command(self.settings.format_request(request)))
        script.feed(self._stdin(request))

    def await_reply(self, script: Script) -> None:
        script.add("await-result", bytes(self.settings.exit_codes))

    def _stdin(self, request: str) -> bytes:
        return b"" if self.placeholder_is_used else self.frame(request)

    def _expect_output_file(self, script: Script) -> None:
        if self.settings.mentions(OUTPUT):
            script.add("expect-output-file", _OUTPUT_FILE)


ROUTES = {"process": ProcessRoute}
