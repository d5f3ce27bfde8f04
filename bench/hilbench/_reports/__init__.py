"""What is drawn from records.

A module here adds its formats, by file suffix, to a dictionary named FORMATS.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbench._record import Record
from hilbench_base.registry import collect


class Format(NamedTuple):
    """One form of report."""

    name: str  # of its file in a result folder
    render: Callable[[Sequence[Record]], bytes]
    on_every_run: bool = True  # or else only by `hilbench report`


@functools.cache
def formats() -> dict[str, Format]:
    return collect(__name__, "FORMATS")
