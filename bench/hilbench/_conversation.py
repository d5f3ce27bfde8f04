"""Driving the subject through one run, and saying what, if anything, it did wrong."""

import re
from collections.abc import Callable, Sequence

from hilbench._probe.trace import Trace
from hilbench._stage import Stage
from hilbench._suite.subject import INPUT, SERIAL, Behaviour
from hilbench._text import quote
from hilbench_toolchain._errors import UsageError
from hilbench_toolchain._units import format_quantity

_LINE_ENDS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n"}
FLUSH_HINT = "; if it does not flush its output, set `pty: true`"
_SERIAL_LINK = "./hilbench-serial"
_LONGEST_ARGUMENT = 100_000  # Linux allows 128 KiB
_LARGEST_SCRIPT = 128 << 20


def check_requests(behaviour: Behaviour, requests: Sequence[str], source: object, repeat: int = 1) -> None:
    """Refuses what cannot be sent, which would otherwise look like the subject's failure to answer."""
    sizes = [len(behaviour.request_format.replace(INPUT, request).encode()) for request in requests]
    in_arguments = behaviour.mentions(INPUT)
    longest = _LONGEST_ARGUMENT if in_arguments else 0xFFFF if behaviour.framing == "length16" else None
    if longest and max(sizes, default=0) > longest:
        raise UsageError(f"{source}: a request of {max(sizes):,} bytes is past the limit of {longest:,} for this route")
    if in_arguments and any("\0" in request for request in requests):
        raise UsageError(f"{source}: a request holds a NUL character, which an argument cannot")
    if (sum(sizes) + 20 * len(sizes)) * repeat > _LARGEST_SCRIPT:
        raise UsageError(f"{source}: the requests are past the limit of 128 MiB for one scenario; send fewer")


class Conversation:
    """Call `start`, `ask`, then `finish`. Other steps go on `script`, anywhere between them."""

    def __init__(self, stage: Stage, requests: Sequence[str], keep: int | None = None) -> None:
        self._stage = stage
        self.behaviour = behaviour = stage.behaviour
        self.requests = requests
        self.is_one_shot = behaviour.route == "process" and bool(requests)
        self.runs_to_its_end = not requests and not behaviour.announces_itself
        self.script = stage.script(keep)
        self.script.patterns(behaviour.ready if behaviour.announces_itself else None, behaviour.ignore)
        self.trace = Trace()
        self._is_endless = False

    def start(self, *, settle: bool = True) -> None:
        """Settling keeps a banner that follows the ready line from passing for the first reply."""
        behaviour, script = self.behaviour, self.script
        if behaviour.pty:
            script.use("terminal")
        if self.is_one_shot:
            return
        if behaviour.ready_file and behaviour.announces_itself:
            script.expect_file(behaviour.ready_file)
        if behaviour.socket and behaviour.announces_itself:
            script.expect_socket(behaviour.socket)
        if behaviour.route == "socket":
            script.use("socket")
        if behaviour.route == "serial":
            script.use_serial(_SERIAL_LINK)
        if behaviour.framing == "length16":
            script.use("lengths")
        script.spawn(*self._command(SERIAL, _SERIAL_LINK))
        if not self.runs_to_its_end:
            script.await_ready(or_listening=not behaviour.announces_itself)
            if settle:
                script.settle()

    def _command(self, placeholder: str, value: str) -> tuple[list[str], dict[str, str]]:
        payload = self._stage.payload
        argv = [*payload.command, *(word.replace(placeholder, value) for word in self.behaviour.args)]
        return argv, payload.env | {name: text.replace(placeholder, value) for name, text in self.behaviour.env.items()}

    def _framed(self, request: str) -> bytes:
        data = self.behaviour.request_format.replace(INPUT, request).encode()
        if self.behaviour.framing == "length16":
            return len(data).to_bytes(2, "little") + data
        return data + _LINE_ENDS[self.behaviour.line_end]

    def ask(self, some: Sequence[str] | None = None) -> None:
        """All the requests, or the next few of them."""
        for request in self.requests if some is None else some:
            if self.is_one_shot:
                argv, environment = self._command(INPUT, self.behaviour.request_format.replace(INPUT, request))
                stdin = b"" if self.behaviour.mentions(INPUT) else self._framed(request)
                self.script.run(argv, environment, stdin, self.behaviour.exit_codes)
            else:
                self.script.ask(self._framed(request))

    def soak(self, count: int, duration: float, interval: float, windows: int) -> None:
        """In place of `ask`. Whoever then takes the replies out of the trace must look for error replies in them."""
        self._is_endless = True
        self.script.soak([self._framed(request) for request in self.requests], count, duration, interval, windows)

    def finish(
        self,
        label: str,
        *,
        must_exit: bool = False,
        brisk: bool = False,
        watch: Callable[[Trace], object] | None = None,
    ) -> Trace:
        """`brisk` gives a subject that stays on after its input ends only a moment more."""
        timeout = self.behaviour.timeout
        if must_exit or self.runs_to_its_end:
            self.script.await_exit()
        self.script.linger(*((0.1, min(timeout, 1)) if brisk else (1, timeout)))
        self.trace = self._stage.run(self.script, label, watch or self._show_progress)
        return self.trace

    def _show_progress(self, trace: Trace) -> None:
        if len(self.requests) > 1:
            self._stage.progress(f"{trace.answered} of {len(self.requests)} requests")

    def is_error_reply(self, reply: str) -> bool:
        return self.behaviour.error_reply is not None and bool(re.search(self.behaviour.error_reply, reply))

    @property
    def exited_badly(self) -> bool:
        return self.trace.exit_code not in (None, *self.behaviour.exit_codes)

    def breakdown(self) -> str | None:
        """Why the run fails whatever its figures: a crash, a bad exit, no readiness, or a request unanswered."""
        trace = self.trace
        if trace.crash:
            return f"died of {trace.crash}{self._moment()}"
        if "oom" in trace.marks:
            return f"was ended by the OOM killer{self._moment()}"
        if "swarm" in trace.marks:
            return "started more processes and threads than the limit of 2,048"
        if "overlong" in trace.marks:
            return "gave a reply longer than the limit of 1 MiB"
        if self.exited_badly or (self.left_work_undone and "late" not in trace.marks):
            return f"exited with {trace.exit_code}{self._moment()}{self._last_words()}"
        if "late" in trace.marks:
            return f"{self._awaited()} within {format_quantity(self.behaviour.timeout, 's')}{self._last_words()}"
        return None

    def refusal(self, request: str, reply: str) -> str | None:
        return f"answered {quote(request)} with the error {quote(reply)}" if self.is_error_reply(reply) else None

    def failure(self) -> str | None:
        """As `breakdown`, and error replies too: figures from a subject that only refuses are worth nothing."""
        refusals = map(self.refusal, self.requests, (reply.text for reply in self.trace.replies))
        return self.breakdown() or next(filter(None, refusals), None)

    @property
    def left_work_undone(self) -> bool:
        if self._is_endless:
            return "soaked" not in self.trace.marks
        return self._never_ready or self.trace.answered < len(self.requests)

    @property
    def _never_ready(self) -> bool:
        return self.trace.ready is None and not self.runs_to_its_end and not self.is_one_shot

    def _request_in_hand(self) -> str:
        done = self.trace.answered
        among = "" if self._is_endless else f" of {len(self.requests)}"
        return f"request {done + 1}{among} ({quote(self.requests[done % len(self.requests)])})"

    def _moment(self) -> str:
        if self._never_ready:
            return " before it was ready"
        return f" without answering {self._request_in_hand()}" if self.left_work_undone else ""

    def _awaited(self) -> str:
        if not self._never_ready:
            return f"did not answer {self._request_in_hand()}" if self.left_work_undone else "did not exit"
        ready, file, socket = self.behaviour.ready, self.behaviour.ready_file, self.behaviour.socket
        signs = [
            ready and f"printed no line matching {quote(ready)}",
            file and f"made no file {quote(file)}",
            socket and f"took no connection on {quote(socket)}",
        ]
        return ", or ".join(filter(None, signs)) or "printed nothing"

    def _last_words(self) -> str:
        lines = (self.trace.stderr.content.strip() or self.trace.stdout.content.strip()).splitlines()
        if lines:
            return f"; it last printed {quote(lines[-1].decode(errors='replace'))}"
        may_buffer = self.behaviour.route == "stdin" and not self.behaviour.pty and not self.runs_to_its_end
        return FLUSH_HINT if may_buffer and "late" in self.trace.marks else ""
