"""Ways to a shell on a board.

A module here adds one with `TRANSPORTS = {lab file key: a TransportSettings subclass}`. Every
module is imported to find those, so none may import a heavy library at its top.

Transports know nothing of targets or scenarios. They do use the probe's link: its stream, settings
and errors, and its frames, to end a probe that an earlier run left on a console. Starting a probe
is the target's job.
"""

import functools

from hilbench._transports.base import TransportSettings
from hilbench_base.registry import collect


@functools.cache
def transports() -> dict[str, type[TransportSettings]]:
    """The settings class of each transport, by its key in a lab file."""
    by_key: dict[str, type[TransportSettings]] = collect(__name__, "TRANSPORTS")
    return {key: by_key[key] for key in sorted(by_key, key=lambda key: by_key[key].list_order)}
