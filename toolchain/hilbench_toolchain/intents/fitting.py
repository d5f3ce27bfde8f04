"""The optimiser that the head and the tagger share."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Weights = NDArray[np.float64]
_ITERATIONS = 100
_TOLERANCE = 1e-4  # the least share of the loss that a step must take off


def fit(loss: Callable[[Weights], tuple[float, Weights]], size: int, penalty: float) -> Weights:
    """The weights that minimise `loss`, which also gives its gradient, plus an L2 penalty."""

    def penalised(weights: Weights) -> tuple[float, Weights]:
        value, gradient = loss(weights)
        return value + penalty / 2 * float(np.square(weights).sum()), gradient + penalty * weights

    result = minimize(
        penalised,
        np.zeros(size),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _ITERATIONS, "ftol": _TOLERANCE},
    )
    return result.x
