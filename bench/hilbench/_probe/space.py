"""How much a target's work folder can hold."""

import re
from collections.abc import Iterable

from hilbench._probe.client import Probe

_PAGE = 4096


def free_space(probe: Probe) -> int | None:
    """A folder in memory holds no more than the memory does, whatever its size. None if the target does not say."""
    figures = [probe.room.free, _available_memory(probe) if probe.room.in_memory else None]
    return min((figure for figure in figures if figure is not None), default=None)


def space_taken(probe: Probe, sizes: Iterable[int]) -> int:
    """The least that files of these sizes can take. A disk may pack them, and memory gives each whole pages."""
    unit = _PAGE if probe.room.in_memory else 1
    return sum(-(-size // unit) * unit for size in sizes)


def _available_memory(probe: Probe) -> int | None:
    lines = re.findall(r"^(\S+):\s+(\d+) kB", probe.read("/proc/meminfo") or "", re.MULTILINE)
    sizes = {name: int(kibibytes) << 10 for name, kibibytes in lines}
    if "MemFree" not in sizes:
        return None
    # Kernels before 3.14 have no MemAvailable.
    unused = sizes["MemFree"] + sum(
        sizes.get(name, 0) for name in ("Active(file)", "Inactive(file)", "SReclaimable")
    )
    return max(sizes.get("MemAvailable", unused), sizes["MemFree"]) + sizes.get("SwapFree", 0)
