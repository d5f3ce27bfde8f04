"""The verdict on one figure in two runs. Start here to review how runs are compared.

A regression is a change for the worse that both exceeds its threshold and is significant.

    contrast          the data
    significance      which test or rule suits the data, and its answer
    hypothesis_tests  the p-values
    confounding       whether stolen time or the host's speed may have decided that answer
    inconclusive      what is not significant, and yet too large to pass
"""

from typing import Literal, NamedTuple

from hilbench._judging.confounding import (
    host_speed_may_explain_regression,
    stolen_time_may_hide_regression,
)
from hilbench._judging.contrast import Contrast
from hilbench._judging.inconclusive import why_inconclusive
from hilbench._judging.significance import assess_significance

_STOLEN_TIME = "time lost to other work may hide a regression"
_HOST_SPEED = "the host's speed swung within the runs, and could account for a slowdown"


class ChangeVerdict(NamedTuple):
    """The verdict on one figure, and its grounds."""

    verdict: Literal["regression", "improvement", "unchanged", "unproven"]
    basis: str = ""
    gap: str | None = None  # why the comparison cannot pass, though this is no regression


def judge_change(name: str, contrast: Contrast) -> ChangeVerdict:
    """The decision table. The first row that fits decides; `name` is only for the message."""
    if contrast.exceeds_threshold:
        is_significant, basis = assess_significance(contrast)
    else:
        is_significant, basis = False, ""

    if is_significant and not contrast.is_worse:
        return ChangeVerdict("improvement", basis)
    if is_significant and host_speed_may_explain_regression(contrast):
        return _confounded(_HOST_SPEED)
    if is_significant:
        return ChangeVerdict("regression", basis)

    if stolen_time_may_hide_regression(contrast):
        return _confounded(_STOLEN_TIME)
    if not contrast.exceeds_threshold:
        return ChangeVerdict("unchanged")
    reason = why_inconclusive(contrast) if contrast.is_worse else None
    if reason:
        gap = f"{name} may have regressed: {reason}; take more samples"
        return ChangeVerdict("unproven", basis, gap)
    return ChangeVerdict("unproven", basis)


def _confounded(cause: str) -> ChangeVerdict:
    return ChangeVerdict("unproven", cause, f"{cause}; compare two undisturbed runs")
