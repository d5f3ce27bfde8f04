"""The running subject that `hil_target.start` gives a test. See docs/python.md."""

import contextlib
import dataclasses
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import TracebackType
from typing import Self

from hilbench._judging.findings import Findings
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._subject.board_clock import BoardClock
from hilbench._subject.conversation import check_requests
from hilbench._subject.live.arguments import request_text, seconds_of
from hilbench._subject.live.driver import Driver
from hilbench._subject.live.results import Ending, Reply, SubjectFailure, SubjectTimeout
from hilbench._subject.live.traced_times import TracedTimes
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.text import quote
from hilbench_base.units import format_quantity

_SHORT_GRACE_PERIOD = 1  # seconds, for what has no claim to a longer one
_INPUT_GRACE_PERIOD = 5  # seconds that it has to exit when its input is closed
_LAST_SIGNAL = 64
_PAUSING_SIGNALS = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)

_Seconds = float | str | None  # None stands for the subject's `timeout`


def _signal_number(given: int | str) -> int:
    if isinstance(given, int) and 1 <= given <= _LAST_SIGNAL:
        return int(given)
    name = "SIG" + str(given).upper().removeprefix("SIG")
    if name not in signal.Signals.__members__:
        raise UsageError(f"{given!r} is no signal; give one such as 'SIGTERM' or signal.SIGHUP")
    return signal.Signals[name].value


def _compiled(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE) if isinstance(pattern, str) else pattern
    except re.error as error:
        raise UsageError(f"{quote(str(pattern))} is not a regular expression: {error}") from None


class RunningSubject:
    """A subject that runs while the test goes on. Leaving a `with` block stops it.

    A `timeout` is in seconds on the target's clock, and is by default the one given to `start`.
    """

    def __init__(
        self,
        testbed: Testbed,
        label: str,
        tracing: Tracing,
        traced_times: TracedTimes,
        clock: BoardClock,
        guard: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`guard` is entered around each call, and sees every error of the bench's."""
        self._settings = testbed.settings
        self._driver = Driver(testbed, label, tracing)
        self._script = self._driver.script
        self._review = self._driver.review
        self._traced_times = traced_times
        self._clock = clock
        self._guard = guard
        self._ending: Ending | None = None
        self._is_lost = False  # along with its session
        self._is_daemon = False  # it went on after its first process had exited
        self._is_listening = False
        self._may_be_paused = False
        self._signalled: float | None = None  # when it last was

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._is_running and not isinstance(error, KeyboardInterrupt):
            self.stop(_SHORT_GRACE_PERIOD if isinstance(error, SubjectTimeout) else None)

    # Requests

    def ask(self, request: str | bytes, timeout: _Seconds = None) -> Reply:
        """Sends a request as the route does, and waits for its reply."""
        __tracebackhide__ = True
        with self._using_target():
            request, limit = request_text(request, self._settings), self._limit(timeout)
            self._prepare_for(request, limit)
            trace = self._driver.trace
            trace.replies.clear()
            self._review.requests.append(request)
            self._driver.set_timeout(limit)
            self._driver.conversation.ask([request])
            if not self._driver.run() or not trace.replies:
                raise self._breakdown(limit)
            self._review.expects_hang = self._driver.was_late = False
            self._note_if_daemon()
            return self._reply_to(request)

    def send(self, request: str | bytes, timeout: _Seconds = None) -> None:
        """Sends a request that has no reply, and waits until the subject has read it."""
        __tracebackhide__ = True
        with self._using_target():
            self._require_lasting_process("send")
            request, limit = request_text(request, self._settings), self._limit(timeout)
            self._prepare_for(request, limit)
            self._review.note_provocation()
            self._driver.set_timeout(limit)
            self._script.add("tell", self._settings.route.frame(request))
            self._script.settle()
            if not self._driver.run() or self._has_ended_badly():
                self._review.expects_hang = True
                raise self._failure(f"did not read {quote(request)}", limit)

    # Output

    @property
    def stdout(self) -> str:
        """All that it has printed there so far, replies included."""
        return self._read_output().stdout.content.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._read_output().stderr.content.decode(errors="replace")

    def expect(self, pattern: str | re.Pattern[str], timeout: _Seconds = None) -> re.Match[str]:
        """Waits for output that matches, on any stream, after the last match or signal."""
        __tracebackhide__ = True
        with self._using_target():
            compiled, limit = _compiled(pattern), self._limit(timeout)
            self._review.note_provocation()
            match = self._driver.await_match(compiled, limit)
            if not match and self._driver.pause.is_over:
                self._end()  # which may bring its last output
                match = self._driver.printed.search(compiled)
            if match:
                self._driver.was_late = False
                return match
            what = f"printed nothing that matches {quote(compiled.pattern)}"
            raise self._failure(what, limit, is_late=True)

    # Its life

    def signal(self, which: int | str, *, all_processes: bool = False) -> None:
        """Sends its first process a signal, such as "SIGHUP". If it has ended, nothing happens.

        SIGKILL always goes to all its processes.
        """
        with self._using_target():
            self._require_lasting_process("signal")
            number = _signal_number(which)
            self._driver.read_output()
            if self._ending or self._driver.pause.is_over:
                return
            self._note_if_daemon()
            self._script.add("report-output")
            self._script.add("signal", number, all_processes)
            self._driver.run()
            self._driver.printed.use_up()
            if self._driver.pause.signalled is not None:
                self._signalled = self._driver.pause.signalled
                self._may_be_paused |= number in _PAUSING_SIGNALS
                self._review.note_signal(number)

    def sleep(self, seconds: float | str) -> None:
        """Lets that much time pass on the target's clock, or less if the subject ends."""
        with self._using_target():
            duration = seconds_of("seconds", seconds)
            if not self._ending:
                self._driver.set_timeout(duration)
                self._script.add("sleep", round(duration * 1e9))
                self._driver.run()

    def poll(self) -> Ending | None:
        """How it ended, or None if it is still running."""
        with self._using_target():
            if self._ending or self._settings.has_process_per_request:
                return self._ending
            self._driver.read_output()
            pause = self._driver.pause
            has_exited = pause.ended is not None and not self._is_daemon
            return self._end() if pause.is_over or has_exited else None

    def wait(self, timeout: _Seconds = None) -> Ending:
        """Waits until it ends. If it does not, it is left running and SubjectTimeout is raised."""
        __tracebackhide__ = True
        with self._using_target():
            limit = self._limit(timeout)
            if self._is_running and not self._settings.has_process_per_request:
                self._driver.set_timeout(limit)
                self._script.add("await-end", self._is_daemon)
                if not self._driver.run():
                    self._review.expects_hang |= self._signalled is not None
                    raise self._failure("did not exit", limit)
            return self._end()

    def stop(self, timeout: _Seconds = None) -> Ending:
        """Closes its input, then sends SIGTERM, and SIGKILL `timeout` after that."""
        with self._using_target():
            limit = self._limit(timeout)
            if self._ending:
                return self._ending
            if self._review.expects_hang and timeout is None:
                limit = min(limit, _SHORT_GRACE_PERIOD)
            if not self._driver.stop_within(
                min(_INPUT_GRACE_PERIOD, limit), limit, may_be_paused=self._may_be_paused
            ):
                self._review.hang = f"did not end within {format_quantity(limit, 's')} of SIGTERM"
                if not self._driver.trace.snapshots.hang:
                    self._driver.capture_hang()
            return self._finish()

    # For the fixture

    @property
    def _is_running(self) -> bool:
        return not (self._ending or self._is_lost)

    def _start(self) -> None:
        """Starts it, and waits until it is ready if it has a way to say so."""
        __tracebackhide__ = True
        settings = self._settings
        with self._using_target():
            self._driver.conversation.launch()
            if settings.announces_itself:
                self._driver.conversation.await_ready()
            elif not settings.has_process_per_request:
                self._script.settle()  # so that a signal finds its handlers in place
            self._is_listening = settings.announces_itself or settings.has_process_per_request
            was_in_time = self._driver.run()
            was_ready = was_in_time and self._driver.trace.ready_time is not None
            if settings.announces_itself and not was_ready:
                raise self._breakdown(settings.timeout, may_go_on=False)
            self._note_if_daemon()

    def _lose(self) -> None:
        """The bench has had to give it up."""
        if self._is_running:
            self._is_lost = True
            self._driver.log()

    def _account(self, findings: Findings) -> tuple[str | None, Trace]:
        """Adds its crashes and doubts. Gives what the test overlooked, and its trace."""
        findings.add_crashes(self._driver.trace.all_crashes)
        for note in self._driver.notes:
            findings.note(note)
        if not self._ending:
            return None, self._driver.trace
        findings.details.unproven += self._review.doubts()
        return self._review.overlooked(), self._driver.trace

    # The rest

    @contextlib.contextmanager
    def _using_target(self) -> Iterator[None]:
        if self._is_lost:
            raise BenchError("the subject was lost in an earlier error of the bench or the board")
        with self._guard():
            try:
                yield
            except Skipped:
                self._lose()
                raise

    def _limit(self, timeout: _Seconds) -> float:
        return self._settings.timeout if timeout is None else seconds_of("timeout", timeout)

    def _require_lasting_process(self, method: str) -> None:
        if self._settings.has_process_per_request:
            route = self._settings.route_name
            raise UsageError(f"with `via: {route}`, no process lasts for `{method}` to reach")

    def _read_output(self) -> Trace:
        with self._using_target():
            self._driver.read_output()
        self._review.note_output_read()
        return self._driver.trace

    def _note_if_daemon(self) -> None:
        pause = self._driver.pause
        self._is_daemon |= pause.ended is not None and not pause.is_over

    def _has_ended_badly(self) -> bool:
        return self._driver.pause.is_over and bool(self._driver.pause.status)

    def _prepare_for(self, request: str, limit: float) -> None:
        """Returns once the request can be sent, and no earlier output can pass for its reply."""
        __tracebackhide__ = True
        check_requests(self._settings, [request], "the request")
        driver, requests = self._driver, self._review.requests
        if self._ending:
            raise self._failure(f"was not sent {quote(request)}", limit)
        if not self._is_listening:
            driver.set_timeout(limit)
            driver.conversation.await_ready()
            driver.run()
            self._is_listening = True
        if driver.trace.reply_count < len(requests):
            driver.set_timeout(limit)
            self._settings.route.await_reply(self._script)
            if not driver.run() or driver.trace.reply_count < len(requests):
                raise self._breakdown(limit)

    def _reply_to(self, request: str) -> Reply:
        recorded, held = self._driver.trace.replies[0], self._driver.pause.held
        run = self._review.run
        text = self._settings.without_end_mark(recorded.text)
        reply = Reply(recorded, text, run.error_in(recorded), was_held=held > 0)
        if refusal := run.refusal(request, recorded):
            self._review.note_error_reply(refusal, reply)
        times = [reply.seconds, reply.first_byte, reply.longest_gap]
        self._traced_times.add(times, held, of_reply=True)
        reply._add_bands(self._clock, self._driver.trace)
        return reply

    def _end(self) -> Ending:
        """For a subject that has ended or failed. What it has left behind is stopped."""
        if self._ending:
            return self._ending
        self._driver.stop(0, _SHORT_GRACE_PERIOD, may_be_paused=self._may_be_paused)
        return self._finish()

    def _finish(self) -> Ending:
        driver = self._driver
        driver.finish()
        driver.log()
        self._ending = ending = Ending(
            driver.trace,
            driver.pause,
            self._signalled,
            timed_out=self._review.hang is not None,
            is_daemon=self._is_daemon,
            on_read=self._review.note_read,
        )
        held = driver.trace.tracing.held / 1e9
        self._traced_times.add([ending.elapsed, ending.since_signal], held)
        if self._review.requests or not self._settings.has_process_per_request:  # it was started
            ending._add_bands(self._clock)
        return ending

    def _breakdown(self, limit: float, *, may_go_on: bool = True) -> SubjectFailure:
        """The failure of a subject that gave no sign of readiness, or no reply."""
        driver = self._driver
        is_late = self._review.expects_hang = driver.was_late = driver.trace.timed_out
        lateness = driver.trace.lateness
        if is_late and may_go_on and not self._settings.has_process_per_request:
            driver.read_output()
        else:
            self._end()
        run = dataclasses.replace(
            self._review.run,
            settings=self._settings.model_copy(update={"timeout": limit}),
            trace=dataclasses.replace(driver.trace, timed_out=is_late, lateness=lateness),
        )
        what = run.breakdown()
        if is_late and not self._ending and self._settings.reply_end:
            what = f"{what}; a reply ends only at `reply_end`, {quote(self._settings.reply_end)}"
        is_own_doing = run.trace.exit_code is None and not self._review.first_problem()
        if run.requests and is_own_doing and not is_late:
            what = f"was ended by a signal before it answered {quote(run.requests[-1])}"
        return self._exception(f"the subject {what}", is_late=is_late)

    def _failure(self, what: str, limit: float, *, is_late: bool = False) -> SubjectFailure:
        """The failure of a subject that did not do something else that was waited for."""
        is_late = not self._ending and (is_late or self._driver.trace.timed_out)
        if is_late:
            self._driver.was_late = True
            self._driver.read_output()
            what += f" within {format_quantity(limit, 's')}"
        else:
            self._end()
        if cause := self._review.first_problem():
            what += f"; it {cause}"
        elif not is_late:
            what += "; it had ended"
        return self._exception(f"the subject {what}", is_late=is_late)

    def _exception(self, message: str, *, is_late: bool) -> SubjectFailure:
        trace = self._driver.trace
        self._review.note_failure_raised()
        if is_late and not (trace.crashes or trace.oom_killed):
            return SubjectTimeout(message, self._ending)
        return SubjectFailure(message, self._ending)
