"""Whether the difference in a figure between two runs is more than their noise.

`assess_significance` is the way in, and `_apply_rule_for_data` is the decision table. Each rule
below it turns a contrast into a yes or a no. The p-values come from `hypothesis_tests`.
"""

from collections.abc import Sequence
from statistics import median, quantiles
from typing import NamedTuple

from hilbench._judging.contrast import Contrast, Estimate, Statistic
from hilbench._judging.hypothesis_tests import (
    conditional_poisson_test,
    fisher_exact_test,
    mann_whitney_u_test,
    sign_test,
)
from hilbench._judging.statistics import Interval, split_into_blocks
from hilbench._judging.thresholds import INSTRUCTION_NOISE, LOAD_NOISE, MEMORY_NOISE

# Few enough that the blocks of a long run are long, and enough for the U test to reach any level
# that the Bonferroni correction asks of it.
MOST_BLOCKS = 20

_INSTRUCTION_PRECISION = 1000  # a long count repeats to one part in this many
_SIMULATION_PRECISION = 0.01  # twice the share to which a simulated time repeats
_LOAD_FACTOR = 2
_GROSS_FACTOR = 10  # by which no two runs of one subject differ
_FEWEST_GROSS_SAMPLES = 3  # one or two may have met a stall


class Significance(NamedTuple):
    """Whether a difference is more than noise, and the grounds, as the user is shown them."""

    is_significant: bool
    basis: str


def assess_significance(contrast: Contrast) -> Significance:
    """By the rule that suits the data or, failing that, by the sheer size of a worsening."""
    significance = _apply_rule_for_data(contrast)
    if not significance.is_significant and _is_grossly_worse(contrast):
        basis = f"three quarters of the samples or more are {_GROSS_FACTOR} times as bad"
        return Significance(True, basis)
    return significance


def _apply_rule_for_data(contrast: Contrast) -> Significance:
    """The decision table. The first row that fits the data decides."""
    old, new = contrast.old, contrast.new
    is_memory = contrast.measurement.unit == "bytes"

    if new.is_error_rate and contrast.is_paired:
        return _compare_pairs(contrast, "sign test")
    if _is_proportion(contrast) and contrast.is_paired:
        return _compare_pairs(contrast, "McNemar's test")
    if _is_proportion(contrast):
        return _compare_proportions(contrast)

    if contrast.counts_instructions and _exceeds_instruction_noise(contrast):
        basis = f"beyond the {INSTRUCTION_NOISE:,} instructions by which runs differ"
        return Significance(True, basis)
    if contrast.counts_instructions and contrast.is_paired:
        return _compare_pairs(contrast, "sign test")

    if contrast.is_simulated_time and contrast.is_within_noise_floor:
        return Significance(False, "within the time by which simulated runs differ")
    if contrast.is_simulated_time and _every_sample_moved(contrast):
        return Significance(True, "every sample moved by more than simulated runs differ")

    if is_memory and contrast.is_within_noise_floor:
        return Significance(False, f"within the {MEMORY_NOISE >> 10} KiB by which runs differ")
    if contrast.measurement.nature == "load":
        return _compare_loads(contrast)
    if new.statistic and len(old.samples) > 1 and len(new.samples) > 1:
        return _compare_blocks(contrast, new.statistic)
    if old.measurement.interval and new.measurement.interval:
        return _compare_intervals(old.measurement.interval, new.measurement.interval)
    if is_memory:
        return Significance(True, f"beyond the {MEMORY_NOISE >> 10} KiB by which runs differ")
    if contrast.counts_events:
        return _compare_event_counts(contrast)
    return Significance(False, "one sample cannot show it")


def _from_p_value(test: str, p_value: float, alpha: float) -> Significance:
    return Significance(p_value < alpha, f"{test}, p = {p_value:.1g}")


def _is_proportion(contrast: Contrast) -> bool:
    """Whether the figure is a ratio whose samples, in both runs, are all 0 or 1."""
    measurement = contrast.measurement
    if measurement.unit != "ratio" or measurement.nature == "load" or contrast.new.is_error_rate:
        return False
    if measurement.self_reported:  # 0% and 100% are then figures, and not failures and successes
        return False
    return all(run.samples and set(run.samples) <= {0, 1} for run in (contrast.old, contrast.new))


def _compare_pairs(contrast: Contrast, test_name: str) -> Significance:
    """Did most of the requests or cases that changed move as the figure did? By the sign test.

    A pair counts in favour only if it moved that way by more than the threshold, or a trifle in
    most pairs would vouch for an outlier in one. Every other pair that is not tied counts against,
    which makes the test conservative.
    """
    direction = contrast.sign
    if contrast.new.is_error_rate:  # errors rise as the figure worsens, whichever way that is
        direction = 1 if contrast.is_worse else -1
    in_favour = against = 0
    for old, new in zip(contrast.old.samples, contrast.new.samples, strict=True):
        if new == old:
            continue
        if (new - old) * direction > old * contrast.threshold:
            in_favour += 1
        else:
            against += 1
    test = f"{test_name}: {in_favour:,} of {len(contrast.old.samples):,} pairs moved that way"
    return _from_p_value(test, sign_test(in_favour, against), contrast.alpha)


def _compare_proportions(contrast: Contrast) -> Significance:
    """Did the share of successes change, on cases that cannot be paired? By Fisher's exact test."""
    p_value = fisher_exact_test(
        contrast.new.samples, contrast.old.samples, "greater" if contrast.sign > 0 else "less"
    )
    return _from_p_value("Fisher's exact test", p_value, contrast.alpha)


def _compare_loads(contrast: Contrast) -> Significance:
    """Did a share of a core's time double or halve, and by more than its noise?

    Each sample is already a mean over a spell, and there are too few spells for a test. The factor
    is as far as a shared host's speed was seen to drift.
    """
    if contrast.is_within_noise_floor:
        return Significance(False, f"within the {LOAD_NOISE:.0%} of a core by which runs differ")
    lower, higher = sorted((contrast.old.value, contrast.new.value))
    if higher < _LOAD_FACTOR * lower:
        return Significance(False, "the target's speed alone could account for it")
    return Significance(True, f"the two differ by a factor of {_LOAD_FACTOR} or more")


def _exceeds_instruction_noise(contrast: Contrast) -> bool:
    """Did a count of instructions change by more than such counts vary?

    Model: the same work takes the same instructions, to within the noise floor or 0.1%, whichever
    is more. The error is bounded, so this is a two-sided tolerance and not a test, and a few
    samples are enough.

    A wait for the host does not repeat, so unpaired samples must show that the model holds: within
    each run, their range is within the same tolerance. A time may include such a wait, and needs
    two samples to show that it does not. Paired samples are of different requests, so their range
    says nothing.
    """
    noise_floor = contrast.noise_floor
    assert noise_floor is not None

    def tolerance(level: float) -> float:
        return max(noise_floor, level / _INSTRUCTION_PRECISION)

    def is_repeatable(run: Estimate) -> bool:
        samples = run.samples or [run.value]
        if contrast.measurement.unit == "s" and len(samples) < 2:
            return False
        return max(samples) - min(samples) <= tolerance(min(samples))

    if contrast.size <= tolerance(contrast.old.value):
        return False
    return contrast.is_paired or (is_repeatable(contrast.old) and is_repeatable(contrast.new))


def _every_sample_moved(contrast: Contrast) -> bool:
    """Did the simulated samples move as the figure did, each by more than such a time varies?

    Model: the same work takes the same simulated time, so the error is bounded, and a few samples
    are enough. Where the runs have as many samples, each is set against its like, since requests
    differ. Otherwise each new one is set against the nearest extreme of the old.
    """
    old = [contrast.sign * sample for sample in contrast.old.samples or [contrast.old.value]]
    new = [contrast.sign * sample for sample in contrast.new.samples or [contrast.new.value]]
    pairs = list(zip(old, new, strict=True)) if len(old) == len(new) else [(max(old), min(new))]
    return all(after - before > abs(before) * _SIMULATION_PRECISION for before, after in pairs)


def _compare_blocks(contrast: Contrast, statistic: Statistic) -> Significance:
    """Did the whole distribution of the samples shift? By the Mann-Whitney U test, on blocks.

    Data: the figure's own statistic, on each of up to 20 blocks of consecutive samples. This is
    blocking against autocorrelation, as in the method of batch means: neighbouring samples share
    the host's load, so a block counts once, however long it is. Blocks are taken as independent.

    Stolen time is taken off the worse run only, so that it can count against a difference and
    never for one.

    The U test knows only the variation within runs, and whole runs also differ by chance. So three
    conditions on the size of the effect come first, each of which can only withhold significance.
    """
    try:
        old, new = _block_statistics(contrast, statistic)
    except (ArithmeticError, TypeError, ValueError):  # as a variance does, on a block of one
        return Significance(False, "its statistic needs more samples in each block")
    old_q1, old_median, old_q3 = _quartiles(old)
    new_q1, new_median, new_q3 = _quartiles(new)

    # The spread within a run is the only measure of that between runs which two runs give.
    if new_q1 <= old_q3:
        return Significance(False, "the interquartile ranges overlap")

    # The typical block must have moved by the threshold, as the figure did.
    if new_median - old_median <= abs(old_median) * contrast.threshold:
        return Significance(False, "it rests on a few samples")

    # Interference only adds time, so a real change also shows between the two runs' best blocks.
    # An extreme is noisy, so the margin includes the smaller semi-interquartile range.
    best = min if contrast.is_worse else max
    scatter = min(old_q3 - old_q1, new_q3 - new_q1) / 2
    if best(new) - best(old) <= abs(best(old)) * contrast.threshold + scatter:
        return Significance(False, "at their best, the runs are alike")

    return _from_p_value("Mann-Whitney U test", mann_whitney_u_test(new, old), contrast.alpha)


def _block_statistics(contrast: Contrast, statistic: Statistic) -> tuple[list[float], list[float]]:
    """The statistic of each block of the old run, and of the new one.

    They are negated if the figure fell, so that the question is always whether the new are greater.
    """
    old, new = contrast.old, contrast.new
    count = min(MOST_BLOCKS, len(old.samples), len(new.samples))
    if contrast.is_worse:
        old_blocks = split_into_blocks(old.samples, count)
        new_blocks = _net_blocks(new, count, contrast.threshold)
    else:
        old_blocks = _net_blocks(old, count, contrast.threshold)
        new_blocks = split_into_blocks(new.samples, count)
    return (
        [contrast.sign * statistic(block) for block in old_blocks],
        [contrast.sign * statistic(block) for block in new_blocks],
    )


def _net_blocks(run: Estimate, count: int, threshold: float) -> list[Sequence[float]]:
    """A run's blocks, less stolen time.

    Some stolen time is known only as an average over the samples. Where it passes the threshold, a
    block's slow samples may be just the unlucky ones, so its fastest stands for it.
    """
    gross_blocks = split_into_blocks(run.samples, count)
    net_blocks = split_into_blocks(run.net_samples(), count)
    blocks: list[Sequence[float]] = []
    for gross, net in zip(gross_blocks, net_blocks, strict=True):
        is_disturbed = sum(gross) > sum(net) * (1 + threshold)
        blocks.append([min(net)] if is_disturbed else net)
    return blocks


def _quartiles(values: Sequence[float]) -> tuple[float, float, float]:
    """By linear interpolation between the order statistics, as NumPy and R do by default."""
    first, _, third = quantiles(values, method="inclusive")
    return first, median(values), third


def _compare_intervals(old: Interval, new: Interval) -> Significance:
    """Are the two 95% confidence intervals disjoint?

    This is for a figure that only a whole run has, such as a slope. It is two-sided, and takes the
    runs as independent. With normal errors of one size, its level is about 0.6%. That is fixed:
    the Bonferroni correction does not apply to it.
    """
    old_lower, old_upper = old
    new_lower, new_upper = new
    if old_upper < new_lower or new_upper < old_lower:
        return Significance(True, "the 95% intervals are apart")
    return Significance(False, "the 95% intervals overlap")


def _compare_event_counts(contrast: Contrast) -> Significance:
    """Did the rate of events change? By the conditional Poisson test.

    A count that is a growth may be negative, and is then taken as no events.
    """
    old = max(int(contrast.old.value), 0)
    new = max(int(contrast.new.value), 0)
    p_value = conditional_poisson_test(max(old, new), min(old, new))
    return _from_p_value("conditional Poisson test", p_value, contrast.alpha)


def _is_grossly_worse(contrast: Contrast) -> bool:
    """Is the new run's better quartile ten times as bad as the old run's worse quartile?

    A rank test sees only order, so a few samples never satisfy it, however far apart they are:
    three distinct values against three cannot give p < 0.05. This rule on the size of the effect
    covers that case. It is one-sided, has no p-value, and takes stolen time off the new run.
    """
    if contrast.is_within_noise_floor or not contrast.is_worse:
        return False
    old = contrast.old.per_sample_values()
    new = contrast.new.per_sample_values(net=True)
    if len(new) < _FEWEST_GROSS_SAMPLES:
        return False
    old_worse_quartile = old[-1 - len(old) // 4]
    new_better_quartile = new[len(new) // 4]
    if old_worse_quartile <= 0:
        return False  # a multiple of it means nothing
    return contrast.is_worse_by_factor(old_worse_quartile, new_better_quartile, _GROSS_FACTOR)
