"""Traced runs, which are how crashes and memory are seen.

Tracing slows a subject and can even break it. The functions here make further runs to keep that
from changing a figure or from being blamed on the subject.
"""

from collections.abc import Callable

from hilbench._judging.findings import Findings
from hilbench._probe.script import Tracing
from hilbench._subject.run import FLUSH_HINT, SubjectRun
from hilbench._subject.testbed import Skipped

# Runs the subject once more, as it was run before.
Attempt = Callable[[Tracing], SubjectRun]


def _tracing_may_have_broken(traced: SubjectRun) -> bool:
    """Whether the run broke down, and in a way that tracing could cause."""
    trace = traced.trace
    if trace.oom_killed or trace.too_many_tasks or trace.reply_too_long:
        return False
    is_sensitive = trace.tracing.uses_ptrace or bool(trace.tracing.ignored_signals)
    if crashes := traced.crashes:
        is_abort = crashes[0].signal == "SIGABRT" and not crashes[0].in_child
        return is_abort and trace.exit_code is None and is_sensitive
    if trace.timed_out:
        return trace.slowed_by_tracing or is_sensitive
    return traced.breakdown() is not None


def observe(attempt: Attempt, findings: Findings, first: SubjectRun | None = None) -> SubjectRun:
    """A traced run to judge by. If tracing may have broken it, further runs tell whether it did.

    `first` is a traced run that has been made already.
    """
    first = first or attempt(Tracing.ON)
    if not _tracing_may_have_broken(first):
        return first
    first_is_void = first.trace.slowed_by_tracing or first.trace.tracing.escaped

    untraced = attempt(Tracing.OFF)
    if untraced.breakdown():
        return untraced if first_is_void else first

    traced_again = attempt(Tracing.PATIENT)
    if not traced_again.breakdown():
        # If the first run counts, the subject breaks down now and then, traced or not.
        return traced_again if first_is_void else first
    if _tracing_may_have_broken(traced_again):
        traced_again.cite(findings)
        breakdown = str(traced_again.breakdown()).removesuffix(FLUSH_HINT)
        raise Skipped(
            f"only when it is traced, the subject {breakdown}; test a build that allows a debugger"
        )
    return traced_again


def fail_timed_run(timed: SubjectRun, attempt: Attempt, findings: Findings, when: str = "") -> bool:
    """Records the failure of an untraced run, if it has one, and returns whether it has.

    If a crash may be why, a traced run is made to find where it happens.
    """
    failure = timed.failure()
    if not failure:
        return False
    timed.fail(findings, failure, when)
    trace = timed.trace
    may_have_children = not trace.conditions or any(each.is_parallel for each in trace.conditions)
    if trace.too_many_tasks or (trace.timed_out and not may_have_children):
        return True

    traced = attempt(Tracing.ON)
    if _is_same_crash(timed, traced):
        findings.details.crash = None  # the traced run's has the address
        traced.fail(findings, str(traced.breakdown()), when)
    elif timed.crashes:
        findings.note("It did not crash in that way again when traced, so there is no backtrace.")
    findings.add_crashes(traced.crashes)
    return True


def _is_same_crash(untraced: SubjectRun, traced: SubjectRun) -> bool:
    """Untraced, a crash may go unseen, or show only as the abort of the subject's own handler."""
    if not traced.crashes:
        return False
    return all(crash.signal in ("SIGABRT", traced.crashes[0].signal) for crash in untraced.crashes)


def look_for_crashes(attempt: Attempt, findings: Findings) -> None:
    """A traced run after sound untraced ones, which hide a child's crash and a handler's exit."""
    traced = observe(attempt, findings, attempt(Tracing.PATIENT))
    traced.require_restart()
    if failure := traced.failure():
        traced.fail(findings, failure, "in the traced run that follows the timed ones")
    else:
        traced.require_trust()
