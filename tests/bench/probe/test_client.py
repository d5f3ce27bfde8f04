"""Sending files to a probe."""

import contextlib
import hashlib
import random
from pathlib import Path

import pytest

from hilbench._probe import words
from hilbench._probe.client import Probe
from hilbench._probe.link import Link
from hilbench_base.errors import BenchError
from support.bench import running_probe


class InterruptedStream:
    """Ctrl-C strikes once, part of the way through the first large write."""

    def __init__(self, stream):
        self.settimeout = stream.settimeout
        self.recv = stream.recv
        self._stream = stream
        self._is_armed = True

    def sendall(self, data):
        if self._is_armed and len(data) > 100_000:
            self._is_armed = False
            self._stream.sendall(data[:1000])
            raise KeyboardInterrupt
        self._stream.sendall(data)


def test_a_file_gets_its_name_only_if_its_hash_is_right(tmp_path):
    source = tmp_path / "source"
    with running_probe() as (stream, _), contextlib.closing(Probe(Link(stream))) as probe:
        workdir = Path(probe.open_workdir([str(tmp_path)]))
        for size in [*range(130), 255 << 10, 600_001]:
            content = random.Random(size).randbytes(size)
            source.write_bytes(content)
            probe.place(source, hashlib.sha256(content).hexdigest(), f"f/{size}", 0o644)
            assert (workdir / f"f/{size}").read_bytes() == content
        with pytest.raises(BenchError, match="has changed since"):
            probe.place(source, "0" * 64, "wrong", 0o644)
        assert not (workdir / "wrong").exists()


def test_the_probe_itself_refuses_framed_content_with_another_hash(tmp_path):
    with running_probe() as (stream, _):
        link = Link(stream)
        with contextlib.closing(Probe(link)) as probe:
            workdir = Path(probe.open_workdir([str(tmp_path)]))
            link.call(words.pack(["begin", 0o644]))
            link.call(words.pack(["append", b"damaged"]))
            commit = words.pack(["commit", hashlib.sha256(b"whole").hexdigest(), "file"])
            assert b"arrived with" in link.call(commit)
            assert not (workdir / "file").exists()


def test_an_upload_cut_by_ctrl_c_is_cleared_away(tmp_path):
    content = bytes(range(256)) * 4000
    source = tmp_path / "source"
    source.write_bytes(content)
    with running_probe() as (stream, process):
        with contextlib.closing(Probe(Link(InterruptedStream(stream)))) as probe:
            workdir = Path(probe.open_workdir([str(tmp_path)]))
            with pytest.raises(KeyboardInterrupt):
                probe.place(source, hashlib.sha256(content).hexdigest(), "file", 0o644)
        assert process.wait(30) == 0
        assert not workdir.exists()
