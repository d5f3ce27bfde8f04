"""Driving the subject through one run."""

import signal
from collections.abc import Callable, Sequence

from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._subject.run import SubjectRun
from hilbench._subject.settings import INPUT, SERIAL, LaunchSettings
from hilbench._subject.testbed import Testbed
from hilbench_base.errors import UsageError

_LINE_ENDS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n"}
_SERIAL_LINK = "./hilbench-serial"
_LONGEST_ARGUMENT = 100_000  # Linux allows 128 KiB
_LARGEST_SCRIPT = 128 << 20
# In seconds: how long a subject must be still to have finished, and how long it is given to end when told to.
_QUIET, _GRACE, _MOMENT = 1, 5, 0.1


def check_requests(
    settings: LaunchSettings, requests: Sequence[str], source: object, repeat: int = 1
) -> None:
    """Refuses what cannot be sent, which would otherwise look like the subject's failure to answer."""
    sizes = [len(settings.request_format.replace(INPUT, request).encode()) for request in requests]
    in_arguments = settings.mentions(INPUT)
    longest = (
        _LONGEST_ARGUMENT if in_arguments else 0xFFFF if settings.framing == "length16" else None
    )
    if longest and max(sizes, default=0) > longest:
        raise UsageError(
            f"{source}: a request of {max(sizes):,} bytes is past the limit of {longest:,} for this route"
        )
    if in_arguments and any("\0" in request for request in requests):
        raise UsageError(f"{source}: a request holds a NUL character, which an argument cannot")
    if (sum(sizes) + 20 * len(sizes)) * repeat > _LARGEST_SCRIPT:
        raise UsageError(
            f"{source}: the requests are past the limit of 128 MiB for one scenario; send fewer"
        )


class Conversation:
    """Call `start`, `ask`, then `finish`. Other steps go on `script`, anywhere between them."""

    def __init__(
        self, testbed: Testbed, requests: Sequence[str], tracing: Tracing, keep: int | None = None
    ) -> None:
        self._testbed = testbed
        self.settings = settings = testbed.settings
        self.requests = requests
        self.is_one_shot = settings.route == "process" and bool(requests)
        self.runs_to_its_end = not requests and not settings.announces_itself
        self._is_traced = tracing != Tracing.OFF
        self.script = testbed.script(keep, tracing=tracing)
        if self._is_traced:
            self.script.notice_escape()
        self.script.patterns(settings.ready if settings.announces_itself else None, settings.ignore)
        self._is_endless = False

    def start(self, *, settle: bool = True, is_timed_from_exec: bool = False) -> None:
        """Settling keeps a banner that follows the ready line from passing for the first reply."""
        settings, script = self.settings, self.script
        if settings.pty:
            script.use("terminal")
        if self.is_one_shot:
            return
        if settings.ready_file and settings.announces_itself:
            script.expect_file(settings.ready_file)
        if settings.socket and settings.announces_itself:
            script.expect_socket(settings.socket)
        if settings.route == "socket":
            script.use("socket")
        if settings.route == "serial":
            script.use_serial(_SERIAL_LINK)
        if settings.framing == "length16":
            script.use("lengths")
        script.spawn(*self._command(SERIAL, _SERIAL_LINK))
        if not self.runs_to_its_end:
            script.await_ready(or_listening=not settings.announces_itself)
            if settle:
                script.settle()
            if settle and self.requests and not is_timed_from_exec:
                script.await_listener()

    def _command(self, placeholder: str, value: str) -> tuple[list[str], dict[str, str]]:
        payload = self._testbed.payload
        argv = [
            *payload.command,
            *(word.replace(placeholder, value) for word in self.settings.args),
        ]
        env = payload.env | {
            name: text.replace(placeholder, value) for name, text in self.settings.env.items()
        }
        if (
            self._is_traced and self._testbed.has_escaped_tracing
        ):  # an untraced run has checked for leaks by now
            env["LSAN_OPTIONS"] = f"{env.get('LSAN_OPTIONS', '')}:detect_leaks=0"
        return argv, env

    def _framed(self, request: str) -> bytes:
        data = self.settings.request_format.replace(INPUT, request).encode()
        if self.settings.framing == "length16":
            return len(data).to_bytes(2, "little") + data
        return data + _LINE_ENDS[self.settings.line_end]

    def ask(self, some: Sequence[str] | None = None) -> None:
        """All the requests, or the next few of them."""
        for request in self.requests if some is None else some:
            if self.is_one_shot:
                argv, environment = self._command(
                    INPUT, self.settings.request_format.replace(INPUT, request)
                )
                stdin = b"" if self.settings.mentions(INPUT) else self._framed(request)
                self.script.run(argv, environment, stdin, self.settings.exit_codes)
            else:
                self.script.ask(self._framed(request))

    def soak(self, count: int, duration: float, interval: float, windows: int) -> None:
        """In place of `ask`. Whoever takes the replies out of the trace must look for error replies in them."""
        self._is_endless = True
        self.script.soak(
            [self._framed(request) for request in self.requests], count, duration, interval, windows
        )

    def finish(
        self,
        label: str,
        *,
        must_exit: bool = False,
        like: SubjectRun | None = None,
        watch: Callable[[Trace], object] | None = None,
    ) -> SubjectRun:
        """Ends the subject as an init system would, and runs the whole script.

        `like` is an earlier run of the same. What the subject did not do then, it is not waited for now.
        """
        script = self.script
        # After several requests, a late line would have shown among the replies. After one or none it may yet come.
        longest = (
            self.settings.timeout if len(self.requests) < 2 and not self._is_endless else _QUIET
        )
        lingering = (_MOMENT, _QUIET) if like else (_QUIET, longest)
        if self.runs_to_its_end:
            script.await_exit()
        script.linger(*lingering)
        if must_exit:
            script.await_exit()
        stopped_by = like.trace.stopped_by if like else None
        script.stop(
            _MOMENT if stopped_by else _GRACE, _MOMENT if stopped_by == signal.SIGKILL else _GRACE
        )
        trace = self._testbed.run(script, label, watch or self._show_progress)
        return SubjectRun(self.settings, self.requests, trace, self._is_endless)

    def _show_progress(self, trace: Trace) -> None:
        if len(self.requests) > 1:
            self._testbed.progress(f"{trace.answered} of {len(self.requests)} requests")
