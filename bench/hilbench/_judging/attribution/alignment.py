"""Gives the functions of two builds' profiles the same names, so that their times can be paired."""

import math
from collections import defaultdict
from collections.abc import Callable

from hilbench._judging.attribution.renames import (
    is_unnamed,
    match_singly,
    renamed_files,
    source_name,
)
from hilbench._judging.attribution.shares import is_most_of
from hilbench._record.explanation import UNNAMED, WHOLE_MODULE
from hilbench._record.profile import Function, Profile

Times = dict[Function, float]  # each function's own seconds

_LEAST_UNNAMED = 0.1  # of a module's time


def align(old: Profile, new: Profile, programs: tuple[str, str] | None) -> tuple[Times, Times]:
    """The own times in each profile, under the names that the new build has."""
    before, after = _renamed(old.own_seconds(), _plain), _renamed(new.own_seconds(), _plain)

    modules = renamed_files(_by_module(before), _by_module(after), programs)
    before = _renamed(
        before, lambda each: each._replace(module=modules.get(each.module, each.module))
    )

    # Such as from the program to a library, or to a library whose name is wholly new.
    gone = [each for each in before.keys() - after.keys() if each.name != UNNAMED]
    moved = match_singly(gone, after.keys() - before.keys(), key=lambda each: each.name)
    before = _renamed(before, lambda each: moved.get(each, each))

    stripped = _stripped_modules(before, after) | _stripped_modules(after, before)

    def whole_if_stripped(function: Function) -> Function:
        return function._replace(name=WHOLE_MODULE) if function.module in stripped else function

    return _renamed(before, whole_if_stripped), _renamed(after, whole_if_stripped)


def _plain(function: Function) -> Function:
    name = UNNAMED if is_unnamed(function.name) else source_name(function.name)
    return Function(name, function.module)


def _renamed(times: Times, rename: Callable[[Function], Function]) -> Times:
    renamed: Times = defaultdict(float)
    for function, seconds in times.items():
        renamed[rename(function)] += seconds
    return dict(renamed)


def _by_module(times: Times) -> dict[str, Times]:
    modules: dict[str, Times] = defaultdict(dict)
    for function, seconds in times.items():
        modules[function.module][function] = seconds
    return modules


def _stripped_modules(times: Times, other: Times) -> set[str]:
    """Those in which `times` lacks the names that `other` has.

    Their functions would seem to have gone, and their unnamed code to have grown.
    """
    stripped = set()
    own = _by_module(times)
    for module, functions in _by_module(other).items():
        unnamed = Function(UNNAMED, module)
        has_no_names = own[module].keys() == {unnamed} and unnamed not in functions
        excess = times.get(unnamed, 0) - other.get(unnamed, 0)
        lost = math.fsum(seconds for each, seconds in functions.items() if each not in times)
        # A few samples in a stub, and a few in a rare function, are no sign of it.
        is_large = excess >= _LEAST_UNNAMED * math.fsum(own[module].values())
        if has_no_names or (excess > 0 and is_large and is_most_of(lost, excess)):
            stripped.add(module)
    return stripped
