"""What the user may ask of an export."""

from dataclasses import dataclass

BUDGET = int(7.2 * 2**20)  # bytes
KEPT_PERCENT = 95.0
MAX_LAYERS = 6


@dataclass(frozen=True)
class Options:
    """A cut that is None is the exporter's to choose, as the budget needs."""

    budget: int = BUDGET
    units: int | None = None
    layers: int | None = None
    prune_heads: bool | None = None
    width: int | None = None
    keep: float = KEPT_PERCENT  # of in-scope requests, by the threshold
