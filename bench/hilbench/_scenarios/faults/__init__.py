"""Faults. A module here adds its own to a dictionary named FAULTS."""

import functools

from hilbench._scenarios.faults.base import Fault
from hilbench_base.registry import collect


@functools.cache
def faults() -> dict[str, type[Fault]]:
    return collect(__name__, "FAULTS")
