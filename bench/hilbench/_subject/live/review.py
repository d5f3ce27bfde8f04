"""What a running subject did wrong, and whether the test has looked at it."""

import dataclasses
import signal
from collections.abc import Iterator
from typing import NamedTuple

from hilbench._probe.crash import signal_name
from hilbench._probe.trace import Trace
from hilbench._record.crash import Crash
from hilbench._subject.live.results import Reply
from hilbench._subject.run import SubjectRun
from hilbench._subject.settings import LaunchSettings
from hilbench_base.text import quote

_FAULT_SIGNALS = {"SIGBUS", "SIGSEGV", "SIGILL", "SIGFPE", "SIGABRT", "SIGSYS", "SIGTRAP"}
_REQUESTS_TO_END = {signal.SIGTERM, signal.SIGINT}
_SHELL_SIGNAL_BASE = 128  # a shell that a signal ends exits with this and the signal's number


class _Problem(NamedTuple):
    """Something that would fail a scenario of a suite."""

    what_it_did: str
    shown_by: tuple[str, ...]  # the fields of `Ending` that tell of it


class Review:
    """Follows what the test does and reads, and says at its end what it has overlooked."""

    def __init__(self, settings: LaunchSettings, trace: Trace) -> None:
        self.requests: list[str] = []
        self.hang: str | None = None  # how it failed to stop, if it did
        self.expects_hang = False  # the test has been told that it may be hanging
        self._settings = settings
        self._trace = trace
        self._signals: set[int] = set()  # that the test sent
        self._fields_read: set[str] = set()
        self._told: set[str] = set()  # what it did, as far as the test has been told
        self._error_replies: list[tuple[str, Reply]] = []
        # The counts of replies after which the test sent something that is no request.
        self._provoked_after: set[int] = set()

    @property
    def run(self) -> SubjectRun:
        return SubjectRun(self._settings, self.requests, self._trace)

    def note_read(self, field: str) -> None:
        self._fields_read.add(field)

    def note_output_read(self) -> None:
        """The test has read what was printed so far, and is left to judge that."""
        if error := self.run.unasked_error():
            self._told.add(error)
        self._trace.strays.clear()

    def note_error_reply(self, refusal: str, reply: Reply) -> None:
        self._error_replies.append((refusal, reply))

    def note_provocation(self) -> None:
        """What the subject prints before its next reply is no sign that replies are out of step."""
        self._provoked_after.add(self._trace.reply_count)

    def note_signal(self, number: int) -> None:
        self._signals.add(number)
        self.note_provocation()

    def note_failure_raised(self) -> None:
        """If the test goes on, it has caught an exception about all that has happened so far."""
        self._told.update(problem.what_it_did for problem in self._problems())

    def drop_deaths_by_own_signals(self) -> None:
        """The probe takes every death that it did not cause for a crash."""
        crashes = self._trace.crashes
        crashes[:] = [seen for seen in crashes if not self._is_own_doing(seen.crash)]

    def _is_own_doing(self, crash: Crash) -> bool:
        if crash.signal == "SIGKILL":
            # The probe reports none that the test sent, but may one with which it kept its limit.
            return self._trace.too_many_tasks
        if crash.signal not in map(signal_name, self._signals):
            return False
        # A subject that outlived the test's SIGSEGV may yet have one of its own.
        return crash.signal not in _FAULT_SIGNALS or crash.si_code in ("SI_USER", None)

    def first_problem(self) -> str | None:
        return next((problem.what_it_did for problem in self._problems()), None)

    def overlooked(self) -> str | None:
        """Why the test must fail though it has raised nothing. The subject must have ended."""
        for problem in self._problems():
            was_read = not self._fields_read.isdisjoint(problem.shown_by)
            if not was_read and problem.what_it_did not in self._told:
                return problem.what_it_did
        for refusal, reply in self._error_replies:
            if not reply._was_read:
                return refusal
        return None

    def doubts(self) -> list[str]:
        """Why the test cannot pass, though the subject is not to blame."""
        return list(self._unexplained_output().reasons_to_distrust())

    def _unexplained_output(self) -> SubjectRun:
        """The run, less the stray lines that the test has read or caused."""
        strays = [
            stray
            for stray in self._trace.strays
            if "output" not in self._fields_read
            and stray.replies_before not in self._provoked_after
        ]
        return dataclasses.replace(self.run, trace=dataclasses.replace(self._trace, strays=strays))

    def _problems(self) -> Iterator[_Problem]:
        trace = self._trace
        for crash in self.run.crashes:
            yield _Problem(f"died of {crash}", self._fields_that_show(crash))
        if trace.oom_killed:
            fields = ("oom_killed", "signal") if trace.exit_signal else ("oom_killed",)
            yield _Problem("was ended by the OOM killer", fields)
        if self.run.exited_badly and not self._exited_as_told():
            said = trace.stderr.lines_since(0)
            last_words = f" after it printed {quote(said[-1])}" if said else ""
            yield _Problem(f"exited with {trace.exit_code}{last_words}", ("exit_code",))
        if self.hang and not self.expects_hang:
            yield _Problem(self.hang, ("timed_out", "signal"))
        if error := self.run.unasked_error():
            yield _Problem(error, ("output",))
        if missing := self.run.missing_output():
            yield _Problem(missing, ())
        rest = dataclasses.replace(
            trace, crashes=[], oom_killed=False, status=None, timed_out=False
        )
        if self.expects_hang and self.run.left_work_undone:
            rest.bad_reply = None  # stopping it cut off a reply that the test had given up on
        if breakdown := SubjectRun(self._settings, [], rest).breakdown():
            yield _Problem(breakdown, ())

    def _fields_that_show(self, crash: Crash) -> tuple[str, ...]:
        fields = ["crashes"]
        if crash == self._trace.all_crashes[0]:
            fields.append("crash")
        if not crash.in_child and crash.handler_exit_code is None:
            fields.append("signal")
        return tuple(fields)

    def _exited_as_told(self) -> bool:
        """As in a suite, its exit code is not judged once it has been told to end."""
        if self._signals & _REQUESTS_TO_END:
            return True
        return any(self._trace.exit_code == _SHELL_SIGNAL_BASE + sent for sent in self._signals)
