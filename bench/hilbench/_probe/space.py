"""How much a target's work folder can hold."""

import math
import re
from collections.abc import Iterable

from hilbench._probe.client import Probe

_PAGE_SIZE = 4096  # bytes
_RECLAIMABLE = ("Active(file)", "Inactive(file)", "SReclaimable")  # fields of /proc/meminfo


def free_space(probe: Probe) -> int | None:
    """The bytes that the work folder can take, or None if the target does not say.

    A folder in memory holds no more than the memory does, whatever its size.
    """
    limits = [probe.workdir_space.free]
    if probe.workdir_space.in_memory:
        limits.append(_available_memory(probe))
    return min((limit for limit in limits if limit is not None), default=None)


def space_taken(probe: Probe, sizes: Iterable[int]) -> int:
    """The least that files of these sizes can take.

    A disk may pack them, and memory gives each whole pages.
    """
    if not probe.workdir_space.in_memory:
        return sum(sizes)
    return sum(math.ceil(size / _PAGE_SIZE) for size in sizes) * _PAGE_SIZE


def _available_memory(probe: Probe) -> int | None:
    lines = re.findall(r"^(\S+):\s+(\d+) kB", probe.read("/proc/meminfo") or "", re.MULTILINE)
    meminfo = {name: int(kibibytes) << 10 for name, kibibytes in lines}
    if "MemFree" not in meminfo:
        return None
    # Kernels before 3.14 have no MemAvailable.
    estimate = meminfo["MemFree"] + sum(meminfo.get(name, 0) for name in _RECLAIMABLE)
    available = max(meminfo.get("MemAvailable", estimate), meminfo["MemFree"])
    return available + meminfo.get("SwapFree", 0)
