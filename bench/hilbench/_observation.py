"""Keeps tracing, which is how crashes and memory are seen, from changing a figure or being blamed on the subject."""

from collections.abc import Callable

from hilbench._conduct import FLUSH_HINT, Conduct
from hilbench._findings import Findings
from hilbench._probe.script import Tracing
from hilbench._stage import Skipped

# Runs the subject once more, as it was run before.
Attempt = Callable[[Tracing], Conduct]

_SANITIZER_HINT = "if it is a sanitizer build, set `env: {ASAN_OPTIONS: detect_leaks=0}`"


def _may_be_from_tracing(traced: Conduct) -> bool:
    trace = traced.trace
    if trace.oom_killed or trace.swarmed or trace.overlong:
        return False
    if crashes := traced.crashes:
        is_own_abort = crashes[0].signal == "SIGABRT" and not crashes[0].in_child and trace.exit_code is None
        return is_own_abort and (trace.tracing.uses_ptrace or bool(trace.tracing.ignored_signals))
    if trace.late:
        return trace.slowed or bool(trace.tracing.ignored_signals) or trace.tracing.uses_ptrace
    return traced.breakdown() is not None


def _excuse_or_skip(traced: Conduct, findings: Findings) -> None:
    """For a subject that breaks down when it is traced, and not otherwise."""
    trace = traced.trace
    if trace.tracing.uses_ptrace and not (traced.left_work_undone or trace.late or traced.crashes):
        traced.exit_is_excused = True
        findings.note("The subject uses ptrace, as LeakSanitizer does, so its exit code is that of an untraced run.")
        return
    traced.cite(findings)
    breakdown = str(traced.breakdown()).removesuffix(FLUSH_HINT)
    raise Skipped(f"the subject cannot be observed: only when it is traced, it {breakdown}; {_SANITIZER_HINT}")


def observe(attempt: Attempt, findings: Findings, first: Conduct | None = None) -> Conduct:
    """A traced run. If it breaks down in a way that tracing could cause, further runs tell whether it did."""
    first = first or attempt(Tracing.ON)
    if not _may_be_from_tracing(first):
        return first
    untraced = attempt(Tracing.OFF)
    if untraced.breakdown():
        return untraced if first.trace.slowed else first
    again = attempt(Tracing.PATIENT)
    if not again.breakdown():
        return again if first.trace.slowed else first  # if not slowed, it breaks down now and then, traced or not
    if _may_be_from_tracing(again):
        _excuse_or_skip(again, findings)
    return again


def fail_timed_run(timed: Conduct, attempt: Attempt, findings: Findings, when: str = "") -> bool:
    """Returns whether the untraced run failed. If a crash may be why, a traced run is asked where it happens."""
    if not (failure := timed.failure()):
        return False
    timed.fail(findings, failure, when)
    trace = timed.trace
    had_children = any(each.is_parallel for each in trace.conditions) or not trace.conditions
    if trace.swarmed or (trace.late and not had_children):
        return True
    traced = attempt(Tracing.ON)
    if traced.crashes and {crash.signal for crash in timed.crashes} <= {"SIGABRT", traced.crashes[0].signal}:
        findings.details.crash = None
        traced.fail(findings, str(traced.breakdown()), when)
    findings.add_crashes(traced.crashes)
    return True


def look_for_crashes(attempt: Attempt, findings: Findings) -> None:
    """After sound untraced runs, in which a child's crash or a handler's exit would not have shown."""
    traced = attempt(Tracing.PATIENT)
    if _may_be_from_tracing(traced):
        is_repeatable = traced.trace.tracing.uses_ptrace or attempt(Tracing.PATIENT).breakdown()
        if is_repeatable and not attempt(Tracing.OFF).breakdown():
            _excuse_or_skip(traced, findings)
    if failure := traced.failure():
        traced.fail(findings, failure, "in the traced run that follows the timed ones")
    else:
        traced.require_trust()
