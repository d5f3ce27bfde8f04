"""Whether the conditions of two runs, and not the subject, may have decided their comparison.

Both checks are sensitivity analyses: they assess the contrast again under another assumption, and
see whether the answer holds.
"""

from dataclasses import replace
from statistics import median

from hilbench._judging.contrast import Contrast, Estimate
from hilbench._judging.significance import MOST_BLOCKS, assess_significance
from hilbench._judging.statistics import split_into_blocks

# As a fraction of the faster time. A shared host was seen to run at half its best speed, with
# nothing waiting for a core.
_MOST_HOST_SLOWDOWN = 1.0
_FEWEST_BLOCK_SAMPLES = 3  # so that one outlier is never a block's median


def stolen_time_may_hide_regression(contrast: Contrast) -> bool:
    """Would there be a regression, if stolen time were counted the other way?

    Stolen time is an upper estimate, and the usual assessment gives the new run the benefit of it.
    So for a run that lost more than the threshold, the opposite is tried: that the new run lost
    nothing, or that the old run would have been faster by all that it lost.

    Counts of instructions do not depend on other work.
    """
    old, new = contrast.old, contrast.new
    if contrast.counts_instructions or not old.statistic:
        return False
    alternatives = []
    if _is_disturbed(new, contrast.threshold):
        alternatives.append(replace(contrast, new=replace(new, stolen=())))
    if _is_disturbed(old, contrast.threshold):
        net = old.net_samples()
        undisturbed = replace(old, value=old.statistic(net), samples=net, stolen=())
        alternatives.append(replace(contrast, old=undisturbed))
    return any(_is_regression(alternative) for alternative in alternatives)


def host_speed_may_explain_regression(contrast: Contrast) -> bool:
    """Could a change in the host's speed account for this regression?

    It applies to times and rates on the host's clock. A host whose speed varied by more than the
    threshold within either run may have varied between the two, and further than a short run
    shows. The regression then stands only if it is still one with the threshold raised to the
    greatest slowdown that a host was seen to have.
    """
    is_timed_by_host = contrast.clock == "host" and contrast.measurement.depends_on_clock
    if not is_timed_by_host or not contrast.new.statistic:
        return False
    variation = max(_variation_within(contrast.old), _variation_within(contrast.new))
    if min(variation, _MOST_HOST_SLOWDOWN) <= contrast.threshold:
        return False
    return not _is_regression(replace(contrast, threshold=_MOST_HOST_SLOWDOWN))


def _is_regression(contrast: Contrast) -> bool:
    if not (contrast.exceeds_threshold and contrast.is_worse):
        return False
    return assess_significance(contrast).is_significant


def _is_disturbed(run: Estimate, threshold: float) -> bool:
    """Whether its stolen time, as a fraction of its net time, is more than the threshold."""
    stolen = sum(run.stolen)
    net = sum(run.samples) - stolen
    return stolen > 0 and stolen > net * threshold


def _variation_within(run: Estimate) -> float:
    """By what fraction the median of its slowest block exceeds that of its fastest."""
    count = min(MOST_BLOCKS, len(run.samples) // _FEWEST_BLOCK_SAMPLES)
    medians = [median(block) for block in split_into_blocks(run.samples, count)]
    if not medians or min(medians) <= 0:
        return 0
    return max(medians) / min(medians) - 1
