"""Scenario kinds.

A module here adds its own to a dictionary named KINDS. Another package adds one by an entry point.
"""

import functools
import logging
from importlib.metadata import entry_points

from hilbench._record import PYTHON_KIND
from hilbench._scenarios.kinds.base import Scenario
from hilbench_base.registry import collect

_log = logging.getLogger("hilbench")
_ENTRY_POINT_GROUP = "hilbench.kinds"


@functools.cache
def kinds() -> dict[str, type[Scenario]]:
    """By name. A broken package is left out, so that suites which do not use it still run."""
    by_name = collect(__name__, "KINDS")
    for entry in entry_points(group=_ENTRY_POINT_GROUP):
        name = entry.name.lower()
        try:
            kind = entry.load()
            if name in by_name or name == PYTHON_KIND:
                raise ValueError("the name is taken")
            if not issubclass(kind, Scenario):
                raise TypeError("it is not a subclass of hilbench.kinds.Kind")
            by_name[name] = kind
        except Exception as error:
            _log.warning("the kind %s (%s) is left out: %s", entry.name, entry.value, error)
    return by_name
