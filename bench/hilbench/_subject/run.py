"""What, if anything, the subject did wrong in one run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hilbench._judging.findings import Findings
from hilbench._probe.readings import RecordedReply, SeenCrash
from hilbench._probe.trace import Trace
from hilbench._record.crash import Crash
from hilbench._subject.logs import record_excerpts
from hilbench._subject.settings import LaunchSettings
from hilbench._subject.testbed import Skipped
from hilbench_base.text import quote
from hilbench_base.units import format_quantity

FLUSH_HINT = "; if it does not flush its output, set `pty: true`"


@dataclass(frozen=True)
class SubjectRun:
    """A run's trace, read by the suite's settings."""

    settings: LaunchSettings
    requests: Sequence[str]
    trace: Trace
    is_endless: bool = False  # the requests were asked round and round

    @property
    def is_one_shot(self) -> bool:
        return self.settings.route == "process" and bool(self.requests)

    @property
    def runs_to_its_end(self) -> bool:
        return not self.requests and not self.settings.announces_itself

    @property
    def never_ready(self) -> bool:
        return self.trace.ready is None and not self.runs_to_its_end and not self.is_one_shot

    @property
    def left_work_undone(self) -> bool:
        if self.is_endless:
            return not self.trace.soaked
        return self.never_ready or self.trace.answered < len(self.requests)

    @property
    def exited_badly(self) -> bool:
        return self.trace.exit_code not in (None, *self.settings.exit_codes)

    @property
    def crashes(self) -> list[Crash]:
        return [seen.crash for seen in self.trace.crashes if not self._said_why(seen)]

    def _said_why(self, seen: SeenCrash) -> bool:
        return seen.crash.handler_exit_code is not None and bool(
            self.error_among(self.trace.printed_after(seen))
        )

    def is_error_reply(self, line: str) -> bool:
        return self.settings.error_reply is not None and bool(
            re.search(self.settings.error_reply, line)
        )

    def error_among(self, lines: Iterable[str]) -> str | None:
        ignore = self.settings.ignore
        heeded = (
            line
            for line in lines
            if line.strip() and not (ignore and re.search(ignore, line, re.ASCII))
        )
        return next(filter(self.is_error_reply, heeded), None)

    def error_in(self, reply: RecordedReply) -> str | None:
        if complaint := self.error_among(reply.stderr.splitlines()):
            return complaint
        if self.is_error_reply(reply.text):
            return reply.text
        # A pattern such as ^(?!OK) says how a good reply begins, and would match any later line of it.
        return None if self.is_error_reply("") else self.error_among(reply.text.splitlines()[1:])

    @property
    def complaint(self) -> str | None:
        """An `error_reply` on standard error, since the last request was sent."""
        return self.error_among(self.trace.stderr.lines_since(self.trace.stderr.at_request))

    def breakdown(self) -> str | None:
        """Why the run fails whatever its figures: a crash, a bad exit, no readiness, or a request unanswered."""
        trace = self.trace
        if crashes := self.crashes:
            has_spoken = trace.stderr.total or crashes[0].signal == "SIGABRT"
            return f"died of {crashes[0]}{self._moment()}{self._last_words() if has_spoken else ''}"
        if trace.oom_killed:
            return f"was ended by the OOM killer{self._moment()}"
        if trace.too_many_tasks:
            return "started more processes and threads than the limit of 2,048"
        if trace.tracing.escaped:
            return "made a process that cannot be traced"
        if trace.overlong:
            return "gave a reply longer than the limit of 1 MiB"
        if self.exited_badly or (self.left_work_undone and not trace.late):
            return f"exited with {trace.exit_code}{self._moment()}{self._last_words()}"
        if trace.late:
            return f"{self._awaited()} within {format_quantity(self.settings.timeout, 's')}{self._last_words()}"
        return None

    def refusal(self, request: str, reply: RecordedReply) -> str | None:
        error = self.error_in(reply)
        return None if error is None else f"answered {quote(request)} with the error {quote(error)}"

    def unasked_error(self) -> str | None:
        """An `error_reply` that is no request's reply, or one from the handler of a fault signal."""
        trace = self.trace
        error = self.error_among(stray.text for stray in trace.strays)
        if self.runs_to_its_end:
            error = (
                self.error_among(trace.stdout.lines_since(0))
                if trace.stdout.total
                else self.complaint
            )
        for seen in trace.crashes:
            error = error or self.error_among(trace.printed_after(seen))
        return error and f"printed the error {quote(error)}"

    def failure(self) -> str | None:
        """As `breakdown`, and error replies too: figures from a subject that only refuses are worth nothing."""
        refusals = map(self.refusal, self.requests, self.trace.replies)
        return self.breakdown() or next(filter(None, refusals), None) or self.unasked_error()

    def doubts(self) -> Iterator[str]:
        """Why a run with no failure still cannot be trusted."""
        if stray := next((stray for stray in self.trace.strays if not stray.is_farewell), None):
            taken = self.trace.replies[stray.replies_before - 1 : stray.replies_before]
            after = f" after the reply {quote(taken[0].text)}" if taken else ""
            yield (
                f"the subject printed {quote(stray.text)}{after}, with no request left for it to answer, so its replies"
                " cannot be trusted; set `ignore` to a pattern for the lines that are not replies"
            )
        if self.trace.unexplained_kill:
            yield (
                "one of the subject's processes died of SIGKILL, and this kernel does not say whether the OOM killer"
                " sent it; log in as a user who may read /dev/kmsg"
            )

    def require_trust(self) -> None:
        for doubt in self.doubts():
            raise Skipped(doubt)

    def require_restart(self) -> None:
        """For a run that repeats a sound one. It may have been kept from starting by what that one left behind."""
        if (
            self.exited_badly
            and not (self.crashes or self.trace.answered)
            and (self.never_ready or not self.settings.announces_itself)
        ):
            raise Skipped(
                f"started again, the subject {self.breakdown()}; if an earlier run leaves something in its way outside"
                " its folder, remove that in `teardown`"
            )

    def cite(self, findings: Findings) -> None:
        record_excerpts(self.trace, findings)
        findings.add_crashes(self.crashes)

    def fail(self, findings: Findings, what_it_did: str, when: str = "") -> None:
        findings.details.failure = (
            f"{when}, the subject {what_it_did}" if when else f"the subject {what_it_did}"
        )
        self.cite(findings)

    def _request_in_hand(self) -> str:
        done = self.trace.answered
        among = "" if self.is_endless else f" of {len(self.requests)}"
        return f"request {done + 1}{among} ({quote(self.requests[done % len(self.requests)])})"

    def _moment(self) -> str:
        if self.never_ready:
            return " before it was ready"
        return f" without answering {self._request_in_hand()}" if self.left_work_undone else ""

    def _awaited(self) -> str:
        if not self.never_ready:
            return (
                f"did not answer {self._request_in_hand()}"
                if self.left_work_undone
                else "did not exit"
            )
        ready, file, socket = self.settings.ready, self.settings.ready_file, self.settings.socket
        signs = [
            ready and f"printed no line matching {quote(ready)}",
            file and f"made no file {quote(file)}",
            socket and f"took no connection on {quote(socket)}",
        ]
        return ", or ".join(filter(None, signs)) or "printed nothing"

    def _last_words(self) -> str:
        if lines := self.trace.stderr.lines_since(0) or self.trace.stdout.lines_since(0):
            return f"; it last printed {quote(lines[-1].strip())}"
        may_buffer = (
            self.settings.route == "stdin" and not self.settings.pty and not self.runs_to_its_end
        )
        return FLUSH_HINT if may_buffer and self.trace.late else ""
