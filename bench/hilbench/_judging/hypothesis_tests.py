"""The named hypothesis tests, on plain numbers. `significance` chooses among them.

Each returns a p-value, and each is one-sided. The caller chooses the side by the direction in which
the figure moved. So a false regression has a probability of alpha at most, and so has a false
improvement.

`scipy.stats` takes a second to import, so it is imported only when a test is made.
"""

from collections.abc import Sequence
from typing import Literal


def bonferroni_level(family_alpha: float, tests: int) -> float:
    """The Bonferroni correction: the significance level for each test of a family.

    The probability of any false positive is then `family_alpha` at most, however the tests depend
    on one another.
    """
    return family_alpha / max(tests, 1)


def sign_test(in_favour: int, against: int) -> float:
    """The exact sign test. On pairs of right and wrong answers, it is McNemar's exact test.

    Question: do more pairs move one way than the other?
    Data: the number of pairs on each side. Tied pairs are left out.
    Null hypothesis: a pair is as likely to fall on either side, so that `in_favour` is
        Binomial(in_favour + against, 1/2).
    Alternative, one-sided: it is more likely to fall in favour.
    Assumptions: the pairs are independent of one another.
    """
    from scipy.stats import binomtest

    pairs = in_favour + against
    if pairs == 0:
        return 1.0
    return float(binomtest(in_favour, pairs, p=0.5, alternative="greater").pvalue)


def conditional_poisson_test(first: int, second: int) -> float:
    """The exact conditional test of two Poisson counts (the C-test).

    Question: do events happen at a higher rate in one run than in the other?
    Data: one count of events from each run.
    Null hypothesis: the rates are equal. Given the total, `first` is then Binomial(total, 1/2).
    Alternative, one-sided: the first rate is the higher.
    Assumptions: events are independent, and the runs had the same exposure, hence the 1/2.
    """
    from scipy.stats import binomtest

    total = first + second
    if total == 0:
        return 1.0
    return float(binomtest(first, total, p=0.5, alternative="greater").pvalue)


def fisher_exact_test(
    first: Sequence[float], second: Sequence[float], alternative: Literal["greater", "less"]
) -> float:
    """Fisher's exact test of two proportions.

    Question: is the proportion of successes higher, or lower, in one run than in the other?
    Data: two unpaired samples of 0s and 1s, of any sizes.
    Null hypothesis: the probability of success is the same in both. Given the margins of the 2x2
        table, the successes of the first are then hypergeometric.
    Alternative, one-sided: it is greater in the first, or less, as `alternative` says.
    Assumptions: the cases are independent, within each sample and between the two.

    Swapping the samples and the side gives the same p-value only up to rounding. That can decide a
    small table whose p-value is exactly alpha, so stored comparisons depend on the order.
    """
    from numpy import array
    from scipy.stats import fisher_exact

    table = []
    for outcomes in (first, second):
        successes = int(sum(outcomes))
        table.append([successes, len(outcomes) - successes])
    return float(fisher_exact(array(table), alternative=alternative).pvalue)


def mann_whitney_u_test(first: Sequence[float], second: Sequence[float]) -> float:
    """The Mann-Whitney U test, also called the Wilcoxon rank-sum test.

    Question: do the values of one run tend to be greater than those of the other?
    Data: two unpaired samples. Only the order of the values is used, so no outlier can decide it.
    Null hypothesis: both come from one distribution, of any shape.
    Alternative, one-sided: the first is stochastically greater.
    Assumptions: the values are independent. Consecutive timings are not, so block them first.

    SciPy's p-value is exact if a sample has 8 values or fewer and there are no ties. Otherwise it
    is the normal approximation, corrected for ties and for continuity.
    """
    from scipy.stats import mannwhitneyu

    return float(mannwhitneyu(first, second, alternative="greater").pvalue)
