"""Driving the subject through one run."""

import signal
from collections import Counter
from collections.abc import Callable, Sequence

from hilbench._probe.script import LONGEST_REPEATED_REQUEST, Tracing
from hilbench._probe.trace import Trace
from hilbench._subject.outputs import OutputWatch
from hilbench._subject.reported_metric import TRANSCRIPT_SIZE
from hilbench._subject.routes.base import Command
from hilbench._subject.routes.encoding import Unsendable
from hilbench._subject.run import SubjectRun
from hilbench._subject.settings import LaunchSettings
from hilbench._subject.testbed import Testbed
from hilbench_base.errors import UsageError
from hilbench_base.units import format_quantity

_LARGEST_SCRIPT = 128 << 20  # bytes
_STEP_OVERHEAD = 20  # bytes that a request adds to the script, besides its own
_QUIET_PERIOD = 1  # seconds for which a subject must be still to have finished
_GRACE_PERIOD = 5  # seconds that it is given to end when told to
_SHORT_PERIOD = 0.1  # seconds, in place of either, where an earlier run has shown what it does


def check_requests(
    settings: LaunchSettings, requests: Sequence[str], source: object, repeat: int = 1
) -> None:
    """Refuses what cannot be sent, which would otherwise look like a failure to answer."""
    route = settings.route
    script_size = 0
    for request, count in Counter(requests).items():
        try:
            size = len(route.frame(request))
        except Unsendable as problem:
            raise UsageError(f"{source}: {problem}") from None
        is_sent_once = size > LONGEST_REPEATED_REQUEST and not route.has_process_per_request
        copies = 1 if is_sent_once else count * repeat
        script_size += size * copies + _STEP_OVERHEAD * count * repeat
        if script_size > _LARGEST_SCRIPT:
            raise UsageError(
                f"{source}: the requests are past the limit of 128 MiB for one scenario; send fewer"
            )


class Conversation:
    """Builds the script of one run of the subject, and runs it.

    Call `start`, `ask`, then `finish`. Other steps go on `script`, anywhere between them.
    """

    def __init__(
        self, testbed: Testbed, requests: Sequence[str], tracing: Tracing, keep: int | None = None
    ) -> None:
        settings = testbed.settings
        self.settings = settings
        self.requests = requests
        self.is_one_shot = settings.has_process_per_request and bool(requests)
        self.runs_to_its_end = not requests and not settings.announces_itself
        self.outputs = OutputWatch.of(settings.outputs, testbed.logs)
        self._testbed = testbed
        self._route = settings.route
        self._is_traced = tracing != Tracing.OFF
        self._is_endless = False

        self.script = testbed.script(keep, tracing=tracing)
        if self._is_traced:
            self.script.notice_escape()
        ready = settings.ready if settings.announces_itself else None
        reply_end = None if settings.has_process_per_request else settings.reply_end
        self.script.patterns(ready, settings.ignore, reply_end)
        if settings.reply_encoding == "hex":
            self.script.add("binary-replies")
        if settings.echo:
            self.script.add("skip-echo")
        if settings.reported_metrics:
            self.script.add("keep-transcript", TRANSCRIPT_SIZE)

    def start(self, *, settle: bool = True, is_timed_from_exec: bool = False) -> None:
        """Starts the subject and waits until it is ready, unless each request will start it.

        Settling keeps a banner that follows the ready line from passing for the first reply.
        """
        self.launch()
        self.await_ready(settle=settle, is_timed_from_exec=is_timed_from_exec)

    def launch(self) -> None:
        """The first half of `start`, which does not wait."""
        script = self.script
        self.outputs.begin(script)
        if self.settings.pty:
            script.use_terminal()
        self._route.select_framing(script)
        if self.is_one_shot:
            return
        if self.settings.announces_itself:
            self._expect_endpoints()
        self._route.before_start(script)
        script.spawn(*self._command(self._route.placeholder_value))

    def await_ready(self, *, settle: bool = True, is_timed_from_exec: bool = False) -> None:
        """The second half."""
        script = self.script
        if self.is_one_shot or self.runs_to_its_end:
            return
        script.await_ready(or_listening=not self.settings.announces_itself)
        if settle:
            script.settle()
            if self.requests and not is_timed_from_exec:
                script.await_listener()

    def _expect_endpoints(self) -> None:
        if self.settings.ready_file:
            self.script.expect_file(self.settings.ready_file)
        if self.settings.socket:
            self.script.expect_socket(self.settings.socket)

    def _command(self, placeholder_value: str | None) -> Command:
        def fill_in(text: str) -> str:
            for placeholder, value in self._route.fixed_placeholders.items():
                text = text.replace(placeholder, value)
            if self._route.placeholder is None or placeholder_value is None:
                return text
            return text.replace(self._route.placeholder, placeholder_value)

        payload = self._testbed.payload
        argv = [*payload.command, *map(fill_in, self.settings.args)]
        env = payload.env | {name: fill_in(text) for name, text in self.settings.env.items()}
        if self._is_traced and self._testbed.has_escaped_tracing:
            # An untraced run has checked for leaks by now.
            env["LSAN_OPTIONS"] = f"{env.get('LSAN_OPTIONS', '')}:detect_leaks=0"
        return Command(argv, env)

    def ask(
        self, some: Sequence[str] | None = None, *, interrupt: Callable[[], object] | None = None
    ) -> None:
        """Sends all the requests, or the next few of them.

        `interrupt` adds steps that run once the first reply has begun. The trace then says whether
        that reply was still unfinished after them.
        """
        requests = self.requests if some is None else some
        if interrupt:
            self.begin_reply(requests[0])
            interrupt()
            self.script.add("check-mid-reply")
            self._route.await_reply(self.script)
            requests = requests[1:]
        for request in requests:
            self._route.send(self.script, request, self._command)

    def begin_reply(self, request: str) -> None:
        """Sends a request, and waits only for the first byte of its reply."""
        self._route.begin_request(self.script, request, self._command)
        self.script.add("await-first-byte")

    def ask_together(self, one_round: Sequence[str], clients: int, warmup: int) -> None:
        """Sends all the requests with several in flight, in place of `ask`.

        They must be `warmup` from the start of `one_round`, and then whole rounds.
        """
        framed = [self._route.frame(request) for request in one_round]
        self.script.ask_together(framed, clients, warmup, len(self.requests))

    def soak(self, count: int, duration: float, interval: float, windows: int) -> None:
        """Sends the requests round and round, in place of `ask`.

        Whoever takes the replies out of the trace must look for error replies in them.
        """
        self._is_endless = True
        framed = [self._route.frame(request) for request in self.requests]
        self.script.soak(framed, count, duration, interval, windows)

    def finish(
        self,
        label: str,
        *,
        must_exit: bool = False,
        like: SubjectRun | None = None,
        watch: Callable[[Trace], object] | None = None,
    ) -> SubjectRun:
        """Ends the subject as an init system would, and runs the whole script.

        `like` is an earlier run of the same script. What the subject did not do then, it is not
        waited for now.
        """
        if self.runs_to_its_end:
            self.script.await_exit()
        self._linger(like)
        if must_exit:
            self.script.await_exit()
        self._stop(like)
        trace = self._testbed.run(self.script, label, watch or self._show_progress)
        self.outputs.keep(trace, label, self._testbed.logs)
        trace.replies.sort(key=lambda reply: reply.number)  # several clients' come in any order
        return SubjectRun(self.settings, self.requests, trace, self._is_endless)

    def _linger(self, like: SubjectRun | None) -> None:
        if like:
            self.script.linger(_SHORT_PERIOD, _QUIET_PERIOD)
        elif len(self.requests) > 1 or self._is_endless:
            # A late line would have shown among the replies.
            self.script.linger(_QUIET_PERIOD, _QUIET_PERIOD)
        else:  # after one request or none, it may yet come
            self.script.linger(_QUIET_PERIOD, self.settings.timeout)

    def _stop(self, like: SubjectRun | None) -> None:
        stopped_by = like.trace.stopped_by if like else None
        after_input = _SHORT_PERIOD if stopped_by else _GRACE_PERIOD
        after_signal = _SHORT_PERIOD if stopped_by == signal.SIGKILL else _GRACE_PERIOD
        self.script.stop(after_input, after_signal)

    def _show_progress(self, trace: Trace) -> None:
        if received := trace.files.received:
            self._testbed.progress(f"fetched {format_quantity(received, 'bytes')} of its outputs")
        elif self.settings.announces_itself and trace.ready_time is None:
            self._testbed.progress("waiting until the subject is ready")
        elif len(self.requests) > 1:
            self._testbed.progress(f"{trace.reply_count} of {len(self.requests)} requests")
