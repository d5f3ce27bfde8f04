"""What the plugin reads from pytest's items and reports, and what it writes back to them."""

import re

import pytest

from hilbench._record import ScenarioResult, ScenarioVerdict
from hilbench._results.folder import file_name
from hilbench._subject.live.results import SubjectFailure
from hilbench_base.errors import HilbenchError
from hilbench_base.text import printable

# Both public fixtures take this one. With several targets, its parameter is the target's name.
QUALIFICATION_FIXTURE = "_hil_qualification"


def uses(item: pytest.Item, fixture: str) -> bool:
    return fixture in getattr(item, "fixturenames", ())


def parameter(item: pytest.Item, name: str) -> str | None:
    value = item.callspec.params.get(name) if hasattr(item, "callspec") else None
    return str(value) if value else None


def target_label(target: str) -> str:
    """How a target shows in an item's id."""
    return "on:" + file_name(target).encode("ascii", "replace").decode()


def scenario_name(item: pytest.Item) -> str:
    """A test's name in the record.

    It is the same on every target, and with or without xdist, so that records can be compared.
    """
    parent = item.parent.nodeid if item.parent else ""
    name = f"{parent}::{item.name}"
    if target := parameter(item, QUALIFICATION_FIXTURE):
        label = re.escape(target_label(target))
        # The label may be the only id between the brackets, the first, or a later one.
        name = re.sub(rf"\[{label}\]|(?<=\[){label}-|-{label}(?=[]-])", "", name, count=1)
    return name


def verdict_of(call: pytest.CallInfo[None], report: pytest.TestReport) -> ScenarioVerdict:
    """How one phase of a test ended. A failure in a fixture is seldom the subject's."""
    if report.skipped:
        return "skipped"
    if not report.failed:
        return "pass"
    if call.when == "setup" and call.excinfo and call.excinfo.errisinstance(SubjectFailure):
        return "fail"
    is_bench_error = call.excinfo and call.excinfo.errisinstance(HilbenchError)
    return "fail" if call.when == "call" and not is_bench_error else "error"


def reason_of(call: pytest.CallInfo[None], report: pytest.TestReport) -> str:
    if not call.excinfo:
        return report.longreprtext
    return str(call.excinfo.value) or call.excinfo.type.__name__


def show_verdict(result: ScenarioResult, item: pytest.Item, report: pytest.TestReport) -> None:
    """Corrects the report, so that pytest never shows a test as better than its record has it."""
    reason = printable(result.reason)
    if result.verdict in ("fail", "error") and not report.failed:
        report.outcome = "failed"
        report.longrepr = reason
    elif result.verdict == "skipped" and report.passed:
        line = (item.location[1] or 0) + 1
        report.outcome = "skipped"
        report.longrepr = (str(item.path), line, f"Skipped: {reason}")
