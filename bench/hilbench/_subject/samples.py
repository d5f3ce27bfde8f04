"""Sending a scenario's samples to the target. They are requests, and not the subject's files."""

from collections.abc import Mapping
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.space import space_taken
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError
from hilbench_base.units import format_quantity

_MODE = 0o644


def send_samples(probe: Probe, samples: Mapping[str, Path], folder: str) -> None:
    """Places a fresh copy of each at its path within the folder."""
    if not samples:
        return
    try:
        sizes = [source.stat().st_size for source in samples.values()]
        _check_room(probe, sizes)
        with probe.sending("the samples", sum(sizes)):
            for path, source in samples.items():
                probe.place(source, file_sha256(source), f"{folder}/{path}", _MODE)
    except OSError as error:
        raise BenchError(f"{error.filename}: {error.strerror}") from None


def _check_room(probe: Probe, sizes: list[int]) -> None:
    needed, free = space_taken(probe, sizes), probe.workdir_space.free
    if free is not None and needed > free:
        raise BenchError(
            f"the {len(sizes):,} samples take {format_quantity(needed, 'bytes')}, and the work"
            f" folder has {format_quantity(free, 'bytes')} free; set `sample`, or use fewer"
        )
