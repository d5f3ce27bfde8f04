"""Keeps tracing, which is how crashes and memory are seen, from changing a figure or being blamed on the subject."""

from collections.abc import Callable

from hilbench._judging.findings import Findings
from hilbench._probe.script import Tracing
from hilbench._subject.run import FLUSH_HINT, SubjectRun
from hilbench._subject.testbed import Skipped

# Runs the subject once more, as it was run before.
Attempt = Callable[[Tracing], SubjectRun]


def _may_be_from_tracing(traced: SubjectRun) -> bool:
    trace = traced.trace
    if trace.oom_killed or trace.too_many_tasks or trace.overlong:
        return False
    if crashes := traced.crashes:
        is_own_abort = (
            crashes[0].signal == "SIGABRT" and not crashes[0].in_child and trace.exit_code is None
        )
        return is_own_abort and (trace.tracing.uses_ptrace or bool(trace.tracing.ignored_signals))
    if trace.late:
        return trace.slowed or bool(trace.tracing.ignored_signals) or trace.tracing.uses_ptrace
    return traced.breakdown() is not None


def observe(attempt: Attempt, findings: Findings, first: SubjectRun | None = None) -> SubjectRun:
    """A traced run. If it breaks down in a way that tracing could cause, further runs tell whether it did."""
    first = first or attempt(Tracing.ON)
    if not _may_be_from_tracing(first):
        return first
    is_void = first.trace.slowed or first.trace.tracing.escaped
    untraced = attempt(Tracing.OFF)
    if untraced.breakdown():
        return untraced if is_void else first
    again = attempt(Tracing.PATIENT)
    if not again.breakdown():
        return again if is_void else first  # it then breaks down now and then, traced or not
    if _may_be_from_tracing(again):
        again.cite(findings)
        breakdown = str(again.breakdown()).removesuffix(FLUSH_HINT)
        raise Skipped(
            f"only when it is traced, the subject {breakdown}; test a build that allows a debugger"
        )
    return again


def fail_timed_run(timed: SubjectRun, attempt: Attempt, findings: Findings, when: str = "") -> bool:
    """Returns whether the untraced run failed. If a crash may be why, a traced run is asked where it happens."""
    if not (failure := timed.failure()):
        return False
    timed.fail(findings, failure, when)
    trace = timed.trace
    had_children = any(each.is_parallel for each in trace.conditions) or not trace.conditions
    if trace.too_many_tasks or (trace.late and not had_children):
        return True
    traced = attempt(Tracing.ON)
    if traced.crashes and {crash.signal for crash in timed.crashes} <= {
        "SIGABRT",
        traced.crashes[0].signal,
    }:
        findings.details.crash = None
        traced.fail(findings, str(traced.breakdown()), when)
    findings.add_crashes(traced.crashes)
    return True


def look_for_crashes(attempt: Attempt, findings: Findings) -> None:
    """After sound untraced runs, in which a child's crash or a handler's exit would not have shown."""
    traced = observe(attempt, findings, attempt(Tracing.PATIENT))
    traced.require_restart()
    if failure := traced.failure():
        traced.fail(findings, failure, "in the traced run that follows the timed ones")
    else:
        traced.require_trust()
