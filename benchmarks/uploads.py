"""How fast a file reaches each SoC model through its RAM, beside its UART, in one run."""

import contextlib
import random
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from _common import KIB, MIB, Row, run_parts

from hilbench._subject.payload import Payload
from hilbench._targets.board import BoardTarget
from hilbench._targets.lab import BoardSettings

_MODELS = {"mcimx6ul-evk": "512", "orangepi-pc": "1024"}  # with their MiB of RAM
_UPLOADS = 3
_LARGE = 8 * MIB
_SMALL = 64 * KIB  # the large one would take the UART ten minutes


def _bytes_a_second(qemu: dict[str, Any], size: int, folder: Path) -> float:
    """From the start of the hashing on the host until the file is in place and checked."""
    model = folder / "model.bin"
    durations = []
    board = BoardTarget("board", BoardSettings.model_validate({"qemu": qemu}))
    with contextlib.closing(board), board.session(folder) as probe:
        for _ in range(_UPLOADS):
            model.write_bytes(random.randbytes(size))  # new each time, so no cache can help
            began = time.perf_counter()
            Payload(model).deploy(probe, "subject")
            durations.append(time.perf_counter() - began)
    return size / median(durations)


def soc_models(folder: Path) -> Iterator[Row]:
    yield "median", "UART, kB/s", "RAM, kB/s", "8 MiB, s", "times faster"
    for machine, mebibytes in _MODELS.items():
        # With -m among its options, the bench leaves a machine's RAM alone.
        uart = _bytes_a_second({"machine": machine, "options": ["-m", mebibytes]}, _SMALL, folder)
        ram = _bytes_a_second({"machine": machine}, _LARGE, folder)
        speeds = round(uart / 1000), round(ram / 1000)
        yield machine, *speeds, f"{_LARGE / ram:.1f}", round(ram / uart)


if __name__ == "__main__":
    run_parts([soc_models])
