"""The outcome of a faulted run, told by comparing it with its control."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from hilbench._probe.words import text
from hilbench._record import Outcome
from hilbench._scenarios.answers import comparable
from hilbench._scenarios.output_comparison import differing_output
from hilbench._subject.run import FLUSH_HINT, SubjectRun
from hilbench_base.errors import BenchError
from hilbench_base.text import quote

LARGEST_OUTPUT = 16 << 20
_SHOWN_ALIKE = 40  # characters before the first that differs; a message quotes only 80


class Classification(NamedTuple):
    """How a faulted run differs from its control."""

    outcome: Outcome
    diagnosis: str
    # If so, it holds only if the replies are the same in every run with no fault.
    rests_on_replies: bool = False
    rests_on_outputs: bool = False  # likewise


class _ResultLine(NamedTuple):
    """A line of the subject's work, and the error that it reports, if it does."""

    text: str
    error: str | None
    request: str = ""  # that it answers, if it answers one


def answers_of(run: SubjectRun, answer_pattern: str | None) -> list[str]:
    """The parts of a run's results that should be the same in every run."""
    return [comparable(answer_pattern, result.text) for result in _results(run)]


def classify(
    control: SubjectRun, faulted: SubjectRun, answer_pattern: str | None
) -> Classification:
    """The gravest outcome that the faulted run shows."""
    if breakdown := _classify_breakdown(faulted):
        return breakdown
    expected = answers_of(control, answer_pattern)
    wrong_reply = _wrong_reply(expected, faulted, answer_pattern)
    if wrong_reply and not _gave_up_mid_reply(control, faulted):
        return Classification("corrupts", wrong_reply, rests_on_replies=True)

    # From here on, every answer that the subject gave is right.
    trace, results = faulted.trace, _results(faulted)
    gave_up: Outcome = "stops" if _was_ready(faulted) else "refuses"
    if faulted.exited_badly:
        return Classification(gave_up, _describe_breakdown(faulted))

    is_short = faulted.left_work_undone or len(results) < len(expected)
    complaint = None
    if faulted.stderr_error and faulted.stderr_error != control.stderr_error:
        diagnosis = f"the subject printed the error {quote(faulted.stderr_error)}"
        complaint = Classification(gave_up, diagnosis)
    if complaint and (is_short or trace.bad_reply or not results):
        return complaint
    if trace.bad_reply:
        return Classification("corrupts", _describe_breakdown(faulted))

    # A crash that is still in the trace here is a fault signal whose handler said why it exited.
    errors = [result.error for result in results if result.error is not None]
    if is_short and not (errors and trace.crashes):
        ending = "fell silent" if trace.exit_time is None else f"exited with {trace.exit_code}"
        diagnosis = f"the subject {ending}, its work undone"
        return Classification("corrupts", diagnosis, rests_on_replies=not faulted.left_work_undone)
    if errors and (faulted.requests or answers_of(faulted, answer_pattern) != expected):
        return Classification("stops", f"the subject replied with the error {quote(errors[0])}")
    if trace.crashes:
        return Classification("stops", f"the subject {faulted.unasked_error()}")
    if difference := differing_output(control, faulted):
        wrong_output = complaint or Classification("corrupts", difference)
        return wrong_output._replace(rests_on_outputs=True)
    return Classification("survives", "the subject answered as the control did")


def _classify_breakdown(faulted: SubjectRun) -> Classification | None:
    """The outcomes that need no comparison."""
    trace, diagnosis = faulted.trace, _describe_breakdown(faulted)
    if faulted.crashes:
        return Classification("crashes", diagnosis)
    if trace.oom_killed:
        return Classification("killed", diagnosis)
    answered_on_stderr = (
        trace.listening_at_timeout and faulted.left_work_undone and faulted.stderr_error
    )
    if trace.too_many_tasks or (trace.timed_out and not answered_on_stderr):
        return Classification("hangs", diagnosis)
    if trace.reply_too_long:
        return Classification("corrupts", diagnosis)
    return None


def _describe_breakdown(run: SubjectRun) -> str:
    """Without the hint about flushing, since the control shows that the subject does flush."""
    return f"the subject {run.breakdown()}".removesuffix(FLUSH_HINT)


def _was_ready(run: SubjectRun) -> bool:
    """A subject with no sign of readiness was ready if it did any work. Its stderr is no work."""
    trace = run.trace
    if run.settings.announces_itself:
        return trace.ready_time is not None
    if run.is_one_shot:
        return trace.reply_count > 0 or trace.was_mid_reply
    return trace.stdout.total + trace.channel.total > 0


def _wrong_reply(
    expected: list[str], faulted: SubjectRun, answer_pattern: str | None
) -> str | None:
    """Describes the first result that is neither an error nor the control's answer."""
    results = _results(faulted)
    if any(faulted.reasons_to_distrust()) and _is_only_shifted(expected, results, answer_pattern):
        return None
    for answer, result in zip_longest(expected[: len(results)], results):
        given = comparable(answer_pattern, result.text)
        if result.error is not None or given == answer:
            continue
        shown = result.text
        if answer and (same := _common_length(given, answer)) > _SHOWN_ALIKE:
            shown, answer = (f"...{text[same - _SHOWN_ALIKE :]}" for text in (given, answer))
        in_control = "nothing" if answer is None else quote(answer)
        asked = f", when asked {quote(result.request)}" if result.request else ""
        return f"the subject replied {quote(shown)} where the control gave {in_control}{asked}"
    return None


def _common_length(one: str, other: str) -> int:
    differences = (
        index for index, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1]
    )
    return next(differences, len(one))


def _gave_up_mid_reply(control: SubjectRun, faulted: SubjectRun) -> bool:
    """The end of its output makes a reply of the part that it had printed, which was right."""
    replies = faulted.trace.replies
    if not (faulted.trace.was_mid_reply and faulted.exited_badly and len(replies) == 1):
        return False
    return control.trace.replies[0].text.startswith(replies[0].text)


def _is_only_shifted(
    expected: list[str], results: list[_ResultLine], answer_pattern: str | None
) -> bool:
    """An extra line shifts the replies. It is wrong in place of an answer, but not beside them."""
    answers = [comparable(answer_pattern, line.text) for line in results if line.error is None]
    has_errors = len(answers) < len(results)
    if has_errors:
        return _is_subsequence(answers, expected)
    return _is_subsequence(expected, answers)


def _is_subsequence(part: Sequence[str], whole: Sequence[str]) -> bool:
    rest = iter(whole)
    return all(item in rest for item in part)  # `in` consumes the iterator up to each match


def _results(run: SubjectRun) -> list[_ResultLine]:
    """In the order of printing. Stray lines are among them, since any may be the true reply."""
    if not run.requests:
        return [_ResultLine(line, run.error_among([line])) for line in _lines_after_ready(run)]
    numbered = [
        (index, _ResultLine(reply.text, run.error_in(reply), run.requests[reply.number]))
        for index, reply in enumerate(run.trace.replies)
    ]
    for stray in run.trace.strays:
        error = run.error_among([stray.text])
        if error or not stray.is_farewell:
            numbered.append((stray.replies_before - 1, _ResultLine(stray.text, error)))
    numbered.sort(key=lambda pair: pair[0])
    return [result for _, result in numbered]


def _lines_after_ready(run: SubjectRun) -> list[str]:
    """With no requests, the subject's work is whatever it prints once it is ready."""
    if run.trace.ready_time is None:
        return []
    if not run.trace.stdout.is_whole:
        limit = f"{LARGEST_OUTPUT >> 20} MiB"
        raise BenchError(f"the output is past the limit of {limit} that can be compared")
    lines = [text(line) for line in run.trace.stdout.content.splitlines()]
    ready, ignore = run.settings.ready, run.settings.ignore
    if ready and run.settings.announces_itself:
        for index, line in enumerate(lines):
            if re.search(ready, line, re.ASCII):
                lines = lines[index + 1 :]
                break
    return [line for line in lines if not (ignore and re.search(ignore, line, re.ASCII))]
