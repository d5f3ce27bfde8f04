"""The ways in which a file reaches a probe. A real machine's RAM is in test_machine.py."""

import contextlib
import dataclasses
import hashlib
import logging
import os
import random
from pathlib import Path

import pytest

from hilbench._probe import ram_window, upload_progress
from hilbench._probe.client import Probe
from hilbench._probe.link import RELIABLE, SERIAL, Link
from hilbench._probe.ram_window import WINDOW_SIZE, RamWindow, WindowError
from support.bench import KIB, MIB, running_probe

BLOCK = 4096
KEY = bytes(range(16))
FRAMED = dataclasses.replace(SERIAL, fragment=16 * KIB, resend=30)


@pytest.fixture
def ram(monkeypatch):
    """A guest's RAM, most of which has never been touched."""
    monkeypatch.setattr(ram_window.secrets, "token_bytes", lambda _: KEY)
    descriptor = os.memfd_create("ram")
    os.truncate(descriptor, 4 * MIB)
    yield descriptor
    os.close(descriptor)


@pytest.fixture
def lines(monkeypatch):
    shown = []
    logger = logging.getLogger("hilbench")
    monkeypatch.setattr(logger, "info", lambda text, *values: shown.append(text % values))
    return shown


def mark(ram, number, offset):
    os.pwrite(ram, bytes(byte ^ 0xFF for byte in KEY) + bytes([number]), offset)


def scatter_marks(ram, seed=0):
    """As the probe would. Returns where the blocks are, in order."""
    offsets = random.Random(seed).sample(range(BLOCK, 4 * MIB, BLOCK), WINDOW_SIZE // BLOCK)
    for number, offset in enumerate(offsets):
        mark(ram, number, offset)
    return offsets


@contextlib.contextmanager
def placing(folder, settings):
    """Yields a probe, and a function that sends it so many new bytes and checks them."""
    with running_probe() as (stream, _), contextlib.closing(Probe(Link(stream, settings))) as probe:
        workdir = Path(probe.open_workdir([str(folder)]))

        def place(size):
            content = random.Random(size).randbytes(size)
            (folder / "source").write_bytes(content)
            probe.remove("file")
            probe.place(folder / "source", hashlib.sha256(content).hexdigest(), "file", 0o644)
            assert (workdir / "file").read_bytes() == content

        yield probe, place


@pytest.mark.parametrize("size", [1, BLOCK, BLOCK + 1, WINDOW_SIZE])
def test_the_window_writes_to_the_marked_blocks_and_nowhere_else(ram, size):
    os.pwrite(ram, KEY + b"\0", 0)  # the request that carried the key
    offsets = scatter_marks(ram, size)
    expected = bytearray(os.pread(ram, 4 * MIB, 0))
    data = random.Random(size).randbytes(size)
    RamWindow(ram, lambda _: None).write(data)
    for offset, start in zip(offsets, range(0, size, BLOCK), strict=False):
        piece = data[start : start + BLOCK]
        expected[offset : offset + len(piece)] = piece
    assert os.pread(ram, 4 * MIB, 0) == expected


def test_a_block_that_has_lost_its_mark_is_not_written(ram):
    offsets = scatter_marks(ram)
    window = RamWindow(ram, lambda _: None)
    os.pwrite(ram, b"another's", offsets[1])
    with pytest.raises(WindowError, match="no longer where it was"):
        window.write(bytes(2 * BLOCK))
    assert os.pread(ram, 9, offsets[1]) == b"another's"


def test_a_mark_that_is_there_twice_is_not_trusted(ram):
    scatter_marks(ram)
    mark(ram, 5, 0)
    with pytest.raises(WindowError, match="cannot be found"):
        RamWindow(ram, lambda _: None)


@pytest.mark.parametrize(("has_marks", "cause"), [(False, "cannot be found"), (True, "damaged")])
def test_ram_that_is_not_the_probes_falls_back_to_the_link_and_says_so_once(
    tmp_path, ram, lines, has_marks, cause
):
    if has_marks:
        scatter_marks(ram)
    with placing(tmp_path, FRAMED) as (probe, place):
        probe.use_ram(lambda: ram)
        place(10_000)
        place(10_001)
    (line,) = (line for line in lines if "through the machine's UART" in line)
    assert cause in line


@pytest.mark.parametrize("settings", [RELIABLE, FRAMED], ids=["raw", "framed"])
def test_progress_moves_within_a_file_and_counts_each_byte_once(
    tmp_path, lines, monkeypatch, settings
):
    monkeypatch.setattr(upload_progress, "_FIRST_LINE_AFTER", 0)
    monkeypatch.setattr(upload_progress, "_LINE_INTERVAL", 0)
    monkeypatch.setattr(upload_progress, "format_quantity", lambda size, *_: size)
    with placing(tmp_path, settings) as (probe, place), probe.sending("both", 3 * MIB):
        place(MIB)
        place(MIB)  # it has this one already
    done = [int(line.split()[2]) for line in lines]
    assert done == sorted(done)
    assert 0 < done[0] <= MIB // 4
    assert done[-2:] == [MIB, 2 * MIB]
