"""Profiles: further runs of the subject, after the measured ones, that find where its time goes."""

import traceback
from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from hilbench._judging.findings import Findings
from hilbench._subject.profiling.workloads import NoProfile, Workload
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.errors import HilbenchError

# It bears on no figure, so it is not among the settings that a record keeps and `compare` checks.
ProfileSwitch = Annotated[bool, Field(exclude=True)]


def add_profile(testbed: Testbed, findings: Findings, workload: Callable[[], Workload]) -> None:
    """Adds a profile to the findings, or else a note on why there is none. Call it last."""
    from hilbench._subject.profiling.profiler import take_profile  # the plugin loads this module

    try:
        if findings.details.failure:
            raise NoProfile("the subject failed")
        findings.details.profile = take_profile(testbed, workload(), findings.details.time_spent)
    except (NoProfile, Skipped, HilbenchError, OSError) as why:
        findings.note(f"There is no profile: {why}.")
    except Exception as bug:  # not even that may change a verdict
        (testbed.logs / "traceback.log").write_text(traceback.format_exc())
        findings.note(
            f"There is no profile: a bug in hilbench ({bug!r}); please report it with"
            " traceback.log."
        )
