"""A first look at a series, with no model: its noise, and the changes that stand far out of it.

A model estimates the noise from what it leaves unexplained. Begun with nothing, it would take many
large changes for noise, so it begins with these.
"""

import itertools
from typing import NamedTuple

import numpy as np

from hilbench._judging.movements.scale import LEAST_STEP, THRESHOLD, Noise, Values

_MEDIAN_DIFFERENCE = 0.954  # between neighbours, in standard deviations of normal noise
_JUMP = 12  # standard deviations
_SPIKE = 5  # standard deviations
_LIKELY = 0.7  # of that, for a change that lasts
_EXACT_DEVIATION = THRESHOLD / 6  # at most
_FEW_BUILDS = 12  # which say too little of their noise to vouch for a change below the threshold
_BUSY_SPELL = 2  # builds in a row that a busy host may well slow
_SPIKY_SPELL = 4  # builds in a row that may be spikes, in a figure that has many
_BY_CHANCE = 0.01  # pairs of neighbouring spikes to be expected in a whole history
_FLICKER_DEVIATION = 0.35  # as a share of the amount by which a figure flickers


class Jumps(NamedTuple):
    """What stands out in a series. A step is given by the first build at its new level."""

    certain_steps: list[int]
    likely_steps: list[int]
    likely_spikes: list[int]
    has_late_jump: bool  # in the last build, which nothing follows to confirm it
    spike_rate: float  # the share of the builds that stand out from both their neighbours
    least_deviation: float  # of a figure that flickers between a few values


def deviation_of(values: Values) -> float:
    """The standard deviation of the noise, from neighbours, so that no step or creep adds to it."""
    differences = np.diff(values)
    if not len(differences):
        return 0
    spread = np.abs(differences - _usual_difference(differences))
    return float(np.quantile(spread, 0.5, method="lower")) / _MEDIAN_DIFFERENCE


def _usual_difference(differences: Values) -> float:
    return float(np.median(differences)) if len(differences) >= _FEW_BUILDS else 0


def _running_median(values: Values, reach: int) -> Values:
    """It keeps steps and creeps as they are, and the first and the last build."""
    padded = np.pad(values, reach, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))


def _flicker(values: Values) -> float:
    """A least deviation for a figure that mostly repeats exactly, but is now and then a unit off.

    The unit may be a page or one case of a data set. Neighbours would say that it has no noise.
    """
    differences = np.abs(np.diff(values))
    changes = differences[differences > 0]
    if not 0 < len(changes) < len(differences):
        return 0
    unit = float(changes.min())
    heights = np.abs(values - _running_median(values, 1))
    flickers = np.count_nonzero((heights > 0) & (heights < 2.5 * unit))
    fewest = 1 if unit < THRESHOLD else 2
    return _FLICKER_DEVIATION * unit if flickers >= fewest else 0


def _edges(values: Values, least: float) -> list[int]:
    differences = np.diff(values)
    sizes = np.minimum(abs(differences), abs(differences - _usual_difference(differences)))
    return [int(index) + 1 for index in np.flatnonzero(sizes > least)]


def find_jumps(values: Values, noise: Noise) -> Jumps:
    count = len(values)
    flicker = _flicker(values)
    deviation = deviation_of(values)
    if count < _FEW_BUILDS and noise == "exact":  # most of so few builds may be real changes
        deviation = min(deviation, _EXACT_DEVIATION)
    deviation = max(deviation, flicker)
    least_spike = max(_SPIKE * deviation, LEAST_STEP / 2)
    least_jump = max(_JUMP * deviation, THRESHOLD if count < _FEW_BUILDS else LEAST_STEP)
    spike_rate = float(np.mean(abs(values - _running_median(values, 1)) > least_spike))

    # In a figure that has spikes, two in a row are no step and back. In any other, they are.
    is_calm = count * spike_rate**2 < _BY_CHANCE
    trusts_pairs = noise == "exact" or (noise == "steady" and is_calm)
    smooth = _running_median(values, 1 if trusts_pairs else _BUSY_SPELL)
    certain = _lasting_edges(
        values, least_jump, least_spike, _BUSY_SPELL if is_calm else _SPIKY_SPELL
    )
    if trusts_pairs:
        certain.update(_edges(smooth, max(least_jump, THRESHOLD)))
    likely = _edges(smooth, _LIKELY * least_spike)
    return Jumps(
        certain_steps=sorted(certain - {count - 1}),
        likely_steps=[edge for edge in likely if edge < count - 1],
        likely_spikes=[int(index) for index in np.flatnonzero(abs(values - smooth) > least_spike)],
        has_late_jump=_has_late_jump(smooth, least_spike),
        spike_rate=spike_rate,
        least_deviation=flicker,
    )


def _has_late_jump(values: Values, least: float) -> bool:
    """The last move of a steep creep is none."""
    moves = np.diff(values[-4:])
    is_creeping = len(moves) == 3 and np.ptp(moves) <= least
    return bool(abs(moves[-1]) > least and not is_creeping)


def _lasting_edges(values: Values, least_jump: float, least_spike: float, spell: int) -> set[int]:
    """The jumps that no `spell` spikes in a row can have made, and that no spike is beside."""
    smooth = _running_median(values, spell)
    edges = _edges(smooth, least_jump)
    lengths = [end - start for start, end in itertools.pairwise([0, *edges, len(values)])]
    is_spike = abs(values - smooth) > least_spike
    return {
        edge
        for edge, around in zip(edges, itertools.pairwise(lengths), strict=True)
        if spell < edge < len(values) - spell
        and min(around) > _BUSY_SPELL
        and not is_spike[edge - 2 : edge + 2].any()
    }
