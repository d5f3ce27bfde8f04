"""Explains a short series as a level with steps, ramps and spikes, in noise that may wander.

It is stepwise generalised least squares. A term is kept if it lowers the deviance, which is -2 log
likelihood, by more than its penalty. Every set of terms is scored under the kind of noise that
suits it best, so a step must beat the explanation that the noise merely wandered there.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hilbench._judging.movements.design import LONGEST_SERIES, Shape, Term, design_for
from hilbench._judging.movements.scale import Values

# A few imagined builds with a little noise, so that a figure with none still has a likelihood and
# a handful of builds cannot prove a trifle.
_PRIOR_BUILDS = 2
_PRIOR_DEVIATION = 0.1
_MOST_MOVES = 200
_COLLINEAR = 1e-7
_LEAST_GAIN = 0.01  # in deviance; more than rounding could give


class _Fit(NamedTuple):
    """Of one set of terms."""

    deviance: float
    sizes: Values  # of those terms
    deviance_with: Values  # for every term, the deviance if it were added
    deviance_without: Values  # for each of those terms, the deviance if it were removed


class Regression:
    """The models of one series. Its noise is taken to have at least `least_deviation`."""

    def __init__(
        self, values: Values, least_deviation: float, *, may_wander: bool, has_ramps: bool = True
    ) -> None:
        self._design = design = design_for(len(values), may_wander, has_ramps)
        centred = values - np.median(values)
        weighted = design.precision @ centred
        self._products = design.products(weighted)
        self._total = weighted @ centred
        self._weight = len(values) - 1 + _PRIOR_BUILDS
        self._prior = _PRIOR_BUILDS * _PRIOR_DEVIATION**2 + len(values) * least_deviation**2
        self._volumes = np.exp(design.noise_costs / self._weight)[:, None]
        self._rows: dict[int, Values] = {}

    def _row(self, index: int) -> Values:
        """The product of one term with every term, by the precision."""
        if index not in self._rows:
            design = self._design
            column = design.terms[index].column(design.count)
            self._rows[index] = design.products(design.precision @ column)
        return self._rows[index]

    def _spread(self, squares: Values) -> Values:
        """From sums of squared residuals, with a row for each kind of noise. Less is likelier."""
        return np.asarray((np.maximum(squares, 0) + self._prior) * self._volumes)

    def _fit(self, terms: Sequence[Term]) -> _Fit:
        chosen = [0, *(self._design.indices[term] for term in terms)]
        rows = np.stack([self._row(index) for index in chosen], axis=1)
        products = self._products[:, chosen]
        inverse = np.linalg.inv(rows[:, :, chosen])
        sizes = np.einsum("nij,nj->ni", inverse, products)
        squares = (self._total - (sizes * products).sum(axis=1))[:, None]
        # What each other term has that the chosen ones lack, and how much of the residual that is.
        norms = self._design.norms
        own = norms - np.einsum("nit,nit->nt", rows, inverse @ rows)
        overlap = self._products - np.einsum("nit,ni->nt", rows, sizes)
        gains = overlap**2 / np.where(own > _COLLINEAR * norms, own, np.inf)
        losses = (sizes**2 / np.diagonal(inverse, axis1=1, axis2=2))[:, 1:]
        spreads = self._spread(squares)[:, 0]
        return _Fit(
            deviance=self._weight * np.log(spreads.min()),
            sizes=sizes[spreads.argmin(), 1:],
            deviance_with=self._weight * np.log(self._spread(squares - gains).min(axis=0)),
            deviance_without=self._weight * np.log(self._spread(squares + losses).min(axis=0)),
        )

    def _independent(self, terms: Sequence[Term]) -> list[Term]:
        """Without each that those before it already make, as a spike between two steps does."""
        count = self._design.count
        basis, kept = np.full((1, count), count**-0.5), []  # orthonormal
        for term in terms:
            column = term.column(count)
            own = column - basis @ column @ basis
            if own @ own > _COLLINEAR:
                basis = np.vstack([basis, own / np.linalg.norm(own)])
                kept.append(term)
        return kept

    def select(
        self,
        penalties: Mapping[Shape, float],
        *,
        fixed: Sequence[Term] = (),
        starts: Sequence[Sequence[Term]] = ((),),
        most: int = LONGEST_SERIES,
    ) -> dict[Term, float]:
        """The fixed terms and at most `most` others that earn their penalties, with their sizes.

        A search begins from each of the sets of terms in `starts`, and the best one wins.
        """
        results = [
            self._descend(penalties, fixed, self._independent([*fixed, *start])[len(fixed) :], most)
            for start in dict.fromkeys(map(tuple, starts))
        ]
        terms = [*fixed, *min(results, key=lambda result: result[0])[1]]
        return dict(zip(terms, map(float, self._fit(terms).sizes), strict=True))

    def _descend(
        self, penalties: Mapping[Shape, float], fixed: Sequence[Term], chosen: list[Term], most: int
    ) -> tuple[float, list[Term]]:
        """Removes, adds or exchanges one term at a time, until that no longer lowers the score."""
        design = self._design
        costs = np.full(len(design.terms), np.inf)
        for shape, penalty in penalties.items():
            costs[design.shapes == shape] = penalty

        def score(deviance: float, terms: list[Term]) -> float:
            return float(deviance + sum(penalties[term.shape] for term in terms))

        def moves(terms: list[Term], fit: _Fit) -> Iterator[tuple[float, list[Term]]]:
            """The best of each sort, those that cost least to find first."""
            deviances = fit.deviance_without[len(fixed) :]
            rests = [[other for other in terms if other != term] for term in terms]
            if rests:
                yield min((score(*pair), pair[1]) for pair in zip(deviances, rests, strict=True))
            for kept in _reductions(terms):
                if len(kept) < most:
                    scores = (fit if kept is terms else self._fit([*fixed, *kept])).deviance_with
                    best = design.terms[(scores + costs).argmin()]
                    yield score(scores[design.indices[best]], [*kept, best]), [*kept, best]

        # Rounding could lead it in a circle, so the moves are counted.
        for _ in range(_MOST_MOVES):
            fit = self._fit([*fixed, *chosen])
            present = score(fit.deviance, chosen)
            better = (terms for new, terms in moves(chosen, fit) if new < present - _LEAST_GAIN)
            if (improved := next(better, None)) is None:
                break
            chosen = improved
        return present, chosen

    def deviances(self, terms: Sequence[Term], shape: Shape) -> dict[Term, float]:
        """Of those terms together with each term of that shape."""
        deviances = self._fit(terms).deviance_with
        indices = np.flatnonzero(self._design.shapes == shape)
        return {self._design.terms[index]: float(deviances[index]) for index in indices}


def _reductions(terms: list[Term]) -> Iterator[list[Term]]:
    """The terms; then without each step or ramp; and without a step and the spikes beside it."""
    yield terms
    for term in terms:
        if term.shape != "spike":
            yield [other for other in terms if other != term]
        beside = {Term("spike", term.start - 1), Term("spike", term.start)}
        if term.shape == "step" and beside.intersection(terms):
            yield [other for other in terms if other != term and other not in beside]
