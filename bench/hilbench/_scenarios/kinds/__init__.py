"""Scenario kinds. A module here adds its own to a dictionary named KINDS, and another package by an entry point."""

import functools
import logging
from importlib.metadata import entry_points

from hilbench._scenarios.kinds.base import Scenario
from hilbench_base.registry import collect

_log = logging.getLogger("hilbench")
_GROUP = "hilbench.kinds"


@functools.cache
def kinds() -> dict[str, type[Scenario]]:
    found = collect(__name__, "KINDS")
    for entry in entry_points(group=_GROUP):
        try:
            kind = entry.load()
            if entry.name.lower() in (*found, "python"):
                raise ValueError("the name is taken")
            if not issubclass(kind, Scenario):
                raise TypeError("it is not a subclass of hilbench.kinds.Kind")
            found[entry.name.lower()] = kind
        except Exception as error:  # one broken package must not stop the suites that do not use it
            _log.warning("the kind %s (%s) is left out: %s", entry.name, entry.value, error)
    return found
