"""Steps, creeps and spikes in one figure. benchmarks/history.py has the rates over many seeds."""

import math
import random

import numpy as np
import pytest

from hilbench._judging.movements import find_movements
from hilbench._judging.movements.design import design_for
from hilbench._judging.movements.scale import scale_of
from hilbench._record import Measurement

INSTRUCTIONS = Measurement(value=0, unit="count", nature="instructions"), "instructions"
TIME = Measurement(value=0, unit="s"), "host"
EXACT_TIME = Measurement(value=0, unit="s"), "instructions"
MEMORY = Measurement(value=0, unit="bytes"), "host"
ACCURACY = Measurement(value=0, unit="ratio", better="higher"), "host"
COUNT = Measurement(value=0, unit="count"), "host"


def movements(figure, values):
    return find_movements(values, scale_of(*figure, values))


def found(figure, values):
    return [(movement.kind, movement.end) for movement in movements(figure, values)]


def noisy(levels, seed=0, spread=0.02):
    rng = random.Random(seed)
    return [level * rng.lognormvariate(0, spread) for level in levels]


@pytest.mark.parametrize(
    ("percents", "expected"),
    [
        ([0], []),
        ([0] * 9, []),
        ([0, 4], [("unconfirmed", 1)]),
        ([0, 4, 0], []),
        ([0, 4, 4], [("step", 1)]),
        ([0, 0, 4, 4, 0, 0], [("step", 2), ("step", 4)]),
        ([0, 4, 10, 20], [("step", 1), ("step", 2), ("unconfirmed", 3)]),
        ([0, 0, 4, 0, 0, 10, 10, 10], [("step", 5)]),
        ([0] * 10 + [0.3] * 10, [("step", 10)]),
        ([0] * 10 + [0.02] * 10, []),
        ([0] * 5 + [4] * 5 + [0], [("step", 5), ("unconfirmed", 10)]),
        ([0.2 * build for build in range(8)], [("creep", 7)]),
        ([0] * 20 + [0.8 * build for build in range(20)], [("creep", 39)]),
    ],
)
def test_a_figure_with_no_noise(percents, expected):
    assert found(INSTRUCTIONS, [round(1e7 * (1 + each / 100)) for each in percents]) == expected


def test_a_step_gives_the_levels_on_either_side():
    (step,) = movements(INSTRUCTIONS, [10_000_000] * 4 + [10_370_000] * 4)
    assert (step.start, step.end, step.span) == (3, 4, None)
    assert (round(step.before), round(step.after)) == (10_000_000, 10_370_000)


def test_a_level_of_zero_is_given_as_zero():
    (step,) = movements(ACCURACY, [0, 0, 0, 0.35, 0.35, 0.35])
    assert (step.before, step.after) == (0, pytest.approx(0.35))


def test_several_steps_do_not_hide_one_another_and_a_stall_is_none():
    levels = [1] * 10 + [1.3] * 10 + [1] * 10 + [1.4] * 10 + [1.8] * 10
    levels[4] = levels[24] = 2
    assert found(TIME, noisy(levels)) == [("step", build) for build in (10, 20, 30, 40)]


@pytest.mark.slow
def test_slight_steps_are_a_creep_only_if_they_go_one_way():
    def staircase(*rises):
        return [1e7 * (1 + sum(rises[: build // 8]) / 1000) for build in range(48)]

    assert [kind for kind, _ in found(INSTRUCTIONS, staircase(3, 3, 3, 3, 3))] == ["creep"]
    assert [kind for kind, _ in found(INSTRUCTIONS, staircase(3, -3, 3, -3, 3))] == ["step"] * 5


def test_a_step_within_a_creep_is_both():
    levels = [1 + 0.01 * build + 0.4 * (build >= 20) for build in range(50)]
    step, creep = movements(TIME, noisy(levels))
    assert (step.kind, step.end, creep.kind) == ("step", 20, "creep")
    assert creep.end - creep.start > 35


def test_a_step_that_noise_blurs_says_where_it_may_be():
    levels = noisy([1] * 25 + [1.16] * 25)
    levels[24] = 1.08
    (step,) = movements(TIME, levels)
    assert step.span[0] <= 24 < 25 <= step.span[1]


def test_a_first_run_or_two_in_a_row_that_waited_for_the_disk_are_no_step():
    times = [0.0125] + [0.0057] * 6 + [0.0091, 0.0092] + [0.0057] * 6
    assert found(EXACT_TIME, noisy(times, spread=0.001)) == []


@pytest.mark.slow
def test_discrete_figures():
    flaky = [(68 - (build in (3, 9, 10, 22, 31, 32, 33, 41))) / 72 for build in range(50)]
    assert found(ACCURACY, flaky) == []
    assert found(ACCURACY, [68 / 72] * 20 + [67 / 72] * 20) == [("step", 20)]
    assert found(COUNT, [0] * 6 + [5] * 6) == [("step", 6)]
    assert found(MEMORY, [4096 * (256 + (build >= 20)) for build in range(40)]) == []
    pages = [4096 * (256 + 2 * (build // 2)) for build in range(60)]
    assert [kind for kind, _ in found(MEMORY, pages)] == ["creep"]


@pytest.mark.slow
def test_a_long_history_has_each_step_once_wherever_its_windows_meet():
    builds = [49, 86, 122, 159, 190]
    levels = [1.2 ** (sum(build >= each for each in builds) % 2) for build in range(200)]
    assert found(TIME, noisy(levels)) == [("step", build) for build in builds]


def drifting(rng):
    speed = 0
    return [speed := 0.9 * speed + rng.gauss(0, 0.02) for _ in range(50)]


def heavy_tailed(rng):
    return [0.02 * rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2) / 3) for _ in range(50)]


@pytest.mark.slow
@pytest.mark.parametrize("noise", [drifting, heavy_tailed])
def test_seeded_histories_with_a_step_and_without(noise):
    right = false = 0
    for seed in range(20):
        rng = random.Random(seed)
        flat = [math.exp(each) for each in noise(rng)]
        build = rng.randrange(2, 49)
        right += found(TIME, flat[:build] + [1.3 * v for v in flat[build:]]) == [("step", build)]
        false += any(kind != "unconfirmed" for kind, _ in found(TIME, flat))
    assert right >= 19
    assert false <= 1


@pytest.mark.slow
def test_any_values_give_movements_within_them():
    rng = random.Random(0)
    for _ in range(80):
        choices = [rng.choice([0, 1, -1, 1e-9, 1e25]) * rng.random() for _ in range(3)]
        values = rng.choices(choices, k=rng.choice([2, 3, 5, 13, 70]))
        for each in movements(rng.choice([INSTRUCTIONS, TIME, MEMORY, ACCURACY, COUNT]), values):
            assert 0 <= each.start < each.end < len(values)
            assert math.isfinite(each.before - each.after)


def test_running_sums_give_the_products_with_every_column():
    design = design_for(13, True, True)
    vector = np.random.default_rng(0).normal(size=13)
    expected = [term.column(13) @ vector for term in design.terms]
    assert design.products(vector) == pytest.approx(expected)
