"""What, if anything, the subject did wrong in one run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from hilbench._judging.findings import Findings
from hilbench._probe.kernel_features import absence_of
from hilbench._probe.readings import RecordedReply, SeenCrash, Unanswered
from hilbench._probe.trace import Trace
from hilbench._record.crash import Crash
from hilbench._subject.logs import record_excerpts, record_hang
from hilbench._subject.outputs import doubts_about_outputs, first_missing
from hilbench._subject.settings import LaunchSettings
from hilbench._subject.testbed import Skipped
from hilbench_base.text import quote
from hilbench_base.units import format_quantity

FLUSH_HINT = "; if it does not flush its output, set `pty: true`"
_ENOUGH_OF_A_REPLY = 60  # characters
_STATUS_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def _describe_protocol_error(reply: RecordedReply) -> str:
    """An error page says less than its status, which therefore leads."""
    body = " ".join(reply.text.split())
    if reply.status is None:
        return body
    status = f"HTTP {reply.status} {_STATUS_PHRASES.get(reply.status, '')}".strip()
    return f"{status}: {body}" if body and not body.startswith("<") else status


@dataclass(frozen=True)
class SubjectRun:
    """A run's trace, read by the suite's settings."""

    settings: LaunchSettings
    requests: Sequence[str]
    trace: Trace
    is_endless: bool = False  # the requests were asked round and round

    @property
    def is_one_shot(self) -> bool:
        """Whether each request had a process of its own."""
        return self.settings.has_process_per_request and bool(self.requests)

    @property
    def runs_to_its_end(self) -> bool:
        """Whether it was only started, and expected to exit."""
        return not self.requests and not self.settings.announces_itself

    @property
    def never_ready(self) -> bool:
        return self.trace.ready_time is None and not self.runs_to_its_end and not self.is_one_shot

    @property
    def left_work_undone(self) -> bool:
        if self.is_endless:
            return not self.trace.soak_completed
        return self.never_ready or self.trace.reply_count < len(self.requests)

    @property
    def exited_badly(self) -> bool:
        return self.trace.exit_code not in (None, *self.settings.exit_codes)

    @property
    def crashes(self) -> list[Crash]:
        """Those that the subject did not explain with an error reply from its signal handler."""
        return [seen.crash for seen in self.trace.crashes if not self._is_explained(seen)]

    def _is_explained(self, seen: SeenCrash) -> bool:
        if seen.crash.handler_exit_code is None:
            return False
        return bool(self.error_among(self.trace.printed_after(seen)))

    def is_error_reply(self, line: str) -> bool:
        pattern = self.settings.error_reply
        return pattern is not None and bool(re.search(pattern, line))

    def _is_ignored(self, line: str) -> bool:
        pattern = self.settings.ignore
        return pattern is not None and bool(re.search(pattern, line, re.ASCII))

    def error_among(self, lines: Iterable[str]) -> str | None:
        """The first line that matches `error_reply`, and is neither blank nor ignored."""
        for line in lines:
            if line.strip() and not self._is_ignored(line) and self.is_error_reply(line):
                return line
        return None

    def error_in(self, reply: RecordedReply) -> str | None:
        """The text that makes this an error reply, if it is one."""
        if reply.is_error:
            return _describe_protocol_error(reply)
        # A pattern such as ^(?!OK) says how a good reply begins, and matches any other line.
        is_for_whole_reply = self.is_error_reply("")
        complaint = self.error_among(reply.stderr.splitlines())
        if complaint and not (is_for_whole_reply and reply.text):
            return complaint
        if self.is_error_reply(reply.text):
            return reply.text
        if is_for_whole_reply:
            return None
        return self.error_among(reply.text.splitlines()[1:])

    @property
    def stderr_error(self) -> str | None:
        """An `error_reply` on standard error, since the last request was sent."""
        return self.error_among(self.trace.stderr.lines_since(self.trace.stderr.at_request))

    def breakdown(self) -> str | None:
        """Why the run fails whatever its figures.

        That is a crash, a bad exit, no readiness, or a request left unanswered.
        """
        trace = self.trace
        if crashes := self.crashes:
            death = f"died of {crashes[0]}{self._moment()}"
            if trace.stderr.total or crashes[0].signal == "SIGABRT":
                return death + self._last_output()
            return death
        if trace.oom_killed:
            return f"was ended by the OOM killer{self._moment()}"
        if trace.too_many_tasks:
            return "started more processes and threads than the limit of 2,048"
        if trace.tracing.escaped:
            return "made a process that cannot be traced"
        if trace.reply_too_long:
            return "gave a reply longer than the limit of 1 MiB"
        if trace.bad_reply and not self.exited_badly:
            return self._describe_bad_reply()
        if trace.timed_out and trace.lateness:
            return trace.lateness
        if self.exited_badly or (self.left_work_undone and not trace.timed_out):
            return f"exited with {trace.exit_code}{self._moment()}{self._last_output()}"
        if trace.timed_out:
            timeout = format_quantity(self.settings.timeout, "s")
            if trace.stamps:
                timeout += " of simulated time"
            explanation = self._why_unanswered() or self._last_output()
            return f"{self._missed_deadline()} within {timeout}{explanation}"
        return None

    def refusal(self, request: str, reply: RecordedReply) -> str | None:
        """Says that the subject answered with an error, if it did."""
        error = self.error_in(reply)
        return None if error is None else f"answered {quote(request)} with the error {quote(error)}"

    def unasked_error(self) -> str | None:
        """An `error_reply` that answers no request, or comes from the handler of a fault signal."""
        trace = self.trace
        if not self.runs_to_its_end:
            error = self.error_among(stray.text for stray in trace.strays)
        elif trace.stdout.total:
            error = self.error_among(trace.stdout.lines_since(0))
        else:
            error = self.stderr_error
        for seen in trace.crashes:
            error = error or self.error_among(trace.printed_after(seen))
        return f"printed the error {quote(error)}" if error else None

    def failure(self) -> str | None:
        """As `breakdown`, and error replies too: figures from refusals are worth nothing."""
        if breakdown := self.breakdown():
            return breakdown
        for request, reply in zip(self.requests, self.trace.replies, strict=False):
            if refusal := self.refusal(request, reply):
                return refusal
        return self.unasked_error() or self.missing_output()

    def missing_output(self) -> str | None:
        """Says that the subject did not make one of its `outputs`, if so."""
        if path := first_missing(self.trace):
            return f"did not make its output {quote(path)}{self._last_output()}"
        return None

    def reasons_to_distrust(self) -> Iterator[str]:
        """Why a run with no failure still cannot be trusted."""
        strays = [stray for stray in self.trace.strays if not stray.is_farewell]
        if strays:
            stray = strays[0]
            # A slice, since a soak takes replies out of the trace.
            previous = self.trace.replies[stray.replies_before - 1 : stray.replies_before]
            after = f" after the reply {quote(previous[0].text)}" if previous else ""
            yield (
                f"the subject printed {quote(stray.text)}{after}, with no request left for it to"
                " answer, so its replies cannot be trusted; set `ignore` to a pattern for the"
                " lines that are not replies, or `reply_end` if a reply has several lines"
            )
        if self.trace.unexplained_kill:
            yield (
                "one of the subject's processes died of SIGKILL, and nothing shows whether the OOM"
                f" killer sent it: {absence_of('oom-counter')}, and {absence_of('kernel-log')}"
            )
        yield from doubts_about_outputs(self.trace)

    def require_trust(self) -> None:
        """Skips the scenario if there is any doubt."""
        for doubt in self.reasons_to_distrust():
            raise Skipped(doubt)

    def require_restart(self) -> None:
        """Skips the scenario if this run, which repeats a sound one, failed to start.

        It may have been kept from starting by what that one left behind.
        """
        if not self.exited_badly or self.crashes or self.trace.reply_count:
            return
        if self.never_ready or not self.settings.announces_itself:
            raise Skipped(
                f"started again, the subject {self.breakdown()}; if an earlier run leaves"
                " something in its way outside its folder, remove that in `teardown`"
            )

    def cite(self, findings: Findings) -> None:
        """Adds this run's output, and its crashes or its hang, to the findings."""
        record_excerpts(self.trace, findings)
        record_hang(self.trace, findings)
        findings.add_crashes(self.crashes)

    def fail(self, findings: Findings, what_it_did: str, when: str = "") -> None:
        """Records a failure, and cites this run for it."""
        prefix = f"{when}, " if when else ""
        findings.details.failure = f"{prefix}the subject {what_it_did}"
        self.cite(findings)

    @property
    def _unanswered(self) -> Unanswered | None:
        """The request that ended the run, or else the oldest that was in flight."""
        if self.trace.bad_reply and self.trace.unanswered:
            return self.trace.unanswered[0]
        return min(self.trace.unanswered, default=None)

    def _describe_bad_reply(self) -> str:
        if not self.left_work_undone:
            return f"after its replies {self.trace.bad_reply}"
        return f"at {self._unanswered_request()} {self.trace.bad_reply}{self._last_output()}"

    def _why_unanswered(self) -> str:
        unanswered = self._unanswered
        if unanswered is None or self.is_one_shot:
            return ""
        if unanswered.was_closed:
            return "; it had closed the connection, so it may need `connection: per-request`"
        if not unanswered.has_begun:
            return ""
        so_far = f"; its unfinished reply ended in {quote(unanswered.text[-_ENOUGH_OF_A_REPLY:])}"
        if self.settings.reply_end:
            return f"{so_far}, and no line matched `reply_end`, {quote(self.settings.reply_end)}"
        return so_far

    def _unanswered_request(self) -> str:
        answered = self._unanswered.number if self._unanswered else self.trace.reply_count
        request = self.requests[answered % len(self.requests)]
        of_total = "" if self.is_endless else f" of {len(self.requests)}"
        return f"request {answered + 1}{of_total} ({quote(request)})"

    def _moment(self) -> str:
        if self.never_ready:
            return " before it was ready"
        if self.left_work_undone:
            return f" without answering {self._unanswered_request()}"
        return ""

    def _missed_deadline(self) -> str:
        if self.never_ready:
            return self._missing_signs_of_readiness()
        if self.left_work_undone:
            return f"did not answer {self._unanswered_request()}"
        return "did not exit"

    def _missing_signs_of_readiness(self) -> str:
        settings = self.settings
        signs = []
        if settings.ready:
            signs.append(f"printed no line matching {quote(settings.ready)}")
        if settings.ready_file:
            signs.append(f"made no file {quote(settings.ready_file)}")
        if settings.socket:
            signs.append(f"took no connection on {quote(settings.socket)}")
        return ", or ".join(signs) or "printed nothing"

    def _last_output(self) -> str:
        lines = self.trace.stderr.lines_since(0) or self.trace.stdout.lines_since(0)
        if lines:
            return f"; it last printed {quote(lines[-1].strip())}"
        if (
            self.trace.timed_out
            and not self.runs_to_its_end
            and self.settings.route.needs_flush_hint
        ):
            return FLUSH_HINT
        return ""
