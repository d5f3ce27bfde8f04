"""One run of a subject, whose steps are sent as a test calls for them."""

import re
import signal
import time

from hilbench._probe.readings import Pause, Wait
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._subject.conversation import Conversation
from hilbench._subject.deadlines import judge_waits, with_overtime
from hilbench._subject.live.printed import LARGEST_OUTPUT, Printed
from hilbench._subject.live.review import Review
from hilbench._subject.live.traced_times import MOST_STOP_COST
from hilbench._subject.logs import log_outputs
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.errors import BenchError

# In seconds.
_QUIET_PERIOD = 0.1  # for which a subject must be still to have finished
_LONGEST_LINGER = 1
_LONG_WAIT = 5  # after which progress is shown

_HELD_PAST_TIMEOUT = (
    "the bench's own stops may have held the subject past `timeout`; raise that, or start it with"
    " `traced=False`"
)
_USES_PTRACE = (
    "the subject uses ptrace itself, as a sanitizer build does; start it with `traced=False`"
)


class Driver:
    """Runs batches of steps in an open job. Whatever it returns from is the subject's own doing.

    Put steps on `script`, by hand or through `conversation`, and call `run`.
    """

    def __init__(self, testbed: Testbed, label: str, tracing: Tracing) -> None:
        # Any request will do, since it only tells the conversation that there will be some.
        self.conversation = Conversation(testbed, [""], tracing, LARGEST_OUTPUT)
        self.script = self.conversation.script
        self.script.keeps_requests = False  # a test may send any number
        self._job = testbed.probe.open_job(self.script)
        self.trace = self._job.trace
        self.printed = Printed()
        self.review = Review(testbed.settings, self.trace)
        self.pause = Pause(0, 0, is_over=False, signalled=None, ended=None, status=None)
        self.was_late = False  # it has timed out, and has given no reply or awaited output since
        self._testbed = testbed
        self._label = label

    @property
    def notes(self) -> list[str]:
        """Sentences for the report, about its backtraces and its core file."""
        return self._testbed.debugger.notes

    def set_timeout(self, seconds: float) -> None:
        """For the steps that follow."""
        self.script.timeout = seconds
        self.script.add("timeout", round(seconds * 1e9))

    def run(self) -> bool:
        """Runs the steps that have been added. Returns whether they met their deadlines."""
        began = time.monotonic()

        def show_progress(_: Trace) -> None:
            if (waited := time.monotonic() - began) > _LONG_WAIT:
                self._testbed.progress(f"has waited {waited:.0f} s for the subject")

        self.trace.timed_out, self.trace.lateness = False, None
        self.pause = self._job.resume(show_progress) or self.pause
        self._take_news()
        return not self.trace.timed_out

    def read_output(self) -> None:
        """Brings the trace and `printed` up to date."""
        if not self.trace.complete:
            self.script.add("report-output")
            self.run()

    def await_match(self, pattern: re.Pattern[str], timeout: float) -> re.Match[str] | None:
        """None if the subject ends or the time runs out first."""
        self.read_output()
        start = self.pause.time
        match = self._await_match(pattern, timeout)
        if not match and (self.trace.complete or self.pause.is_over):
            return None
        is_in_time = self._is_in_time(Wait(start, self.pause.time, timeout, gave_up=not match))
        return match if is_in_time else None

    def _await_match(self, pattern: re.Pattern[str], timeout: float) -> re.Match[str] | None:
        deadline, held = self.pause.time + with_overtime(timeout, self._testbed.target), 0.0
        while not (match := self.printed.search(pattern)):
            if self.trace.complete or self.pause.is_over:
                return None
            if self.pause.time >= deadline:
                if MOST_STOP_COST * held > timeout / 2:  # as the probe judges its own waits
                    raise BenchError(_HELD_PAST_TIMEOUT)
                return None
            self.set_timeout(deadline - self.pause.time)
            self.script.add("await-output")
            self.script.add("report-output")
            self.run()
            held += self.pause.held
        return match

    def stop(self, after_input: float, after_signal: float, *, may_be_paused: bool) -> None:
        """Ends the subject as an init system would, but for the SIGKILL, which `finish` sends."""
        if self.was_late:
            self.capture_hang()
        if may_be_paused:
            self.script.add("signal", signal.SIGCONT.value, True)
        self.set_timeout(after_signal)
        self.script.linger(_QUIET_PERIOD, _LONGEST_LINGER)
        self.script.stop(after_input, after_signal)
        self.run()

    def capture_hang(self) -> None:
        """Looks at each thread. That may cut a call short, so the subject must then be stopped."""
        self.was_late = False
        self.script.add("capture-hang")
        self.run()

    def stop_within(self, after_input: float, timeout: float, *, may_be_paused: bool) -> bool:
        """As `stop`. Returns whether it ended within `timeout` of the SIGTERM, or needed none."""
        patience = with_overtime(timeout, self._testbed.target)
        self.stop(after_input, patience, may_be_paused=may_be_paused)
        if not self.trace.stop_span:
            return True
        needs_kill = self.trace.stopped_by == signal.SIGKILL
        return self._is_in_time(Wait(*self.trace.stop_span, timeout, gave_up=needs_kill))

    def _is_in_time(self, wait: Wait) -> bool:
        """For a wait whose end the host has set."""
        if not self._testbed.target.simulation:
            return not wait.gave_up
        self.trace.long_waits.append(wait)
        self._take_news()
        is_late = self.trace.timed_out or wait.gave_up
        self.trace.timed_out, self.trace.lateness = False, None
        return not is_late

    def finish(self) -> None:
        """Kills what is left of the subject, and runs its `teardown` commands."""
        self._job.finish()
        self._take_news()
        if self.trace.tracing.escaped:
            raise BenchError(_USES_PTRACE)
        if self.trace.tracing.uses_ptrace and (self.trace.status or self.trace.crashes):
            raise BenchError(_USES_PTRACE)
        self.conversation.outputs.keep(self.trace, self._label, self._testbed.logs)
        self._testbed.tear_down()

    def log(self) -> None:
        log_outputs(self.trace, self._label, self._testbed.logs)

    def _take_news(self) -> None:
        trace = self.trace
        self.printed.take_from(trace)
        self.review.drop_deaths_by_own_signals()
        judge_waits(trace, self._testbed.target, self._testbed.timeout_doubts)
        if trace.error:
            raise BenchError(trace.error)
        if trace.slowed_by_tracing and not trace.crashes:
            raise BenchError(_HELD_PAST_TIMEOUT)
        if trace.skip_reason:
            self._job.finish()
            self._testbed.tear_down()
            raise Skipped(trace.skip_reason)
        self._testbed.debugger.examine(trace)
