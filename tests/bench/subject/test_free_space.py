"""A payload that cannot fit is refused before any of it is sent, and one that just fits is run."""

import random
import re

import pytest

from hilbench._probe.client import Probe
from support.bench import KIB, MIB, in_process
from support.stand_ins import console

MEMORY = {
    "kind": "memory",
    "args": "load=model.bin say=READY serve",
    "limits": {"peak_rss": "20 MiB"},
}
STARTUP = MEMORY | {
    "kind": "startup",
    "cache": "warm",
    "runs": 2,
    "limits": {"startup_p95": "20 s"},
}


def board_with(lab, mount):
    return console(f"mount -t {mount} none {lab.workdir}; exec sh -i")


@pytest.mark.parametrize(("mount", "size"), [("tmpfs -o size=2m", 3 * MIB), ("ramfs", 40 * MIB)])
@pytest.mark.needs("server")
def test_a_payload_that_cannot_fit_is_refused_unsent(lab, mount, size, monkeypatch):
    (lab.folder / "model.bin").write_bytes(bytes(size))
    real_read = Probe.read

    def read_with_little_memory(probe, path):
        if path == "/proc/meminfo":
            return "MemFree: 1024 kB\nMemAvailable: 30720 kB\n"
        return real_read(probe, path)

    monkeypatch.setattr(Probe, "read", read_with_little_memory)
    monkeypatch.setattr(Probe, "place", lambda *_: pytest.fail("it was sent"))
    monkeypatch.setenv("HILBENCH_LAB", str(lab.path))
    with board_with(lab, mount) as device:
        lab.on_host(serial=device)
        suite = lab.bench.write(MEMORY)
        code, output = in_process("run", suite, "--target", "board", "--out", lab.folder / "out")
    assert code == 2, output
    assert re.search(rf"take {size // MIB}[.\d]* MiB.* has (30|2|1\.\d+) MiB free", output), output


@pytest.mark.needs("server")
def test_a_payload_with_no_space_for_a_second_copy_runs_in_place_of_what_was_cached(lab):
    with board_with(lab, "tmpfs -o size=2m") as device:
        lab.on_host(serial=device)
        for size in (300 * KIB, 1400 * KIB):
            (lab.folder / "model.bin").write_bytes(random.Random(size).randbytes(size))
            result = lab.run(MEMORY, STARTUP)
            assert result.code == 0, result.output
