"""The link to a real probe, over good and bad streams."""

import contextlib
import dataclasses
import os
import pty
import random
import socket
import subprocess
import termios
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe import words
from hilbench._probe.client import Probe
from hilbench._probe.link import SERIAL, Link, LinkError, LinkSettings
from hilbench._probe.program import probe_program
from hilbench._probe.script import Script
from hilbench._subject.payload import Payload
from hilbench._transports.streams import FileStream
from hilbench_base.processes import start_program
from support.bench import HOST_ARCH, descendant_named, eventually, is_alive, running_probe, specimen

QUICK_SERIAL = dataclasses.replace(SERIAL, resend=0.01)


class BadLine:
    """Drops, flips and repeats bytes in both directions, and mixes kernel messages in."""

    def __init__(self, stream, seed):
        self.faults = 0
        self.settimeout = stream.settimeout
        self._stream = stream
        self._random = random.Random(seed)

    def sendall(self, data):
        self._stream.sendall(self._damage(data))

    def recv(self, size):
        return self._damage(self._stream.recv(size))

    def _damage(self, data):
        if not data or self._random.random() > 0.25:
            return data
        self.faults += 1
        at = self._random.randrange(len(data))
        replacements = [b"", bytes([data[at] ^ 4]), b"[ 1.5] usb 1-1: reset\r\n", b"\n" + data]
        damaged = data[:at] + self._random.choice(replacements) + data[at + 1 :]
        return damaged or b"\0"  # no bytes at all would mean that the stream has closed


def test_the_probe_echoes_any_message_after_any_noise():
    with running_probe() as (stream, _):
        link = Link(stream, LinkSettings(fragment=50))

        @given(st.lists(st.binary(max_size=300)), st.binary())
        def check(items, noise):
            stream.sendall(b"#>" + noise)
            assert words.unpack(link.call(words.pack(["ping", *items])))[0] == [b"ok", *items]

        check()


@pytest.mark.parametrize("seed", range(3))
def test_a_whole_run_crosses_a_bad_line_exactly_once(tmp_path, seed):
    model = tmp_path / "model.bin"
    model.write_bytes(random.Random(seed).randbytes(20_000))
    requests = [f"request {number} 你好" for number in range(100)]
    script = Script("s", 30)
    script.spawn(["./specimen", "load=model.bin", "sum", "serve", "echo"], {})
    script.await_ready()
    for request in requests:
        script.ask(f"{request}\n".encode())
    noise = []
    with running_probe() as (stream, _):
        line = BadLine(stream, seed)
        with contextlib.closing(Probe(Link(line, QUICK_SERIAL, noise.append))) as probe:
            probe.open_workdir([str(tmp_path)])
            Payload(specimen(), [model]).deploy(probe, "s")
            trace = probe.run(script)
    assert line.faults > 50
    assert any(b"usb 1-1" in text for text in noise)
    assert int(trace.stdout.head.split()[0]) == sum(model.read_bytes())
    assert [reply.text for reply in trace.replies] == requests


@pytest.mark.slow
def test_the_lease_is_renewed_while_the_host_lives_and_its_expiry_cleans_up(tmp_path):
    with running_probe() as (stream, process):
        link = Link(stream, LinkSettings(lease=2))
        probe = Probe(link)
        workdir = Path(probe.open_workdir([str(tmp_path)]))
        script = Script(".", 600)
        script.spawn([str(specimen()), "hang"], {})
        script.await_exit()
        link.call(words.pack(["start", 0, *script.steps]))
        subject = eventually(lambda: descendant_named(process.pid, "specimen"))
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(3)
        link.close()  # the stream stays open, as a UART does
        assert process.wait(30) == 0
    eventually(lambda: not is_alive(subject), 30)
    assert not workdir.exists()


def test_a_new_host_takes_over_and_the_old_one_is_told(tmp_path):
    with running_probe() as (stream, _):
        old = Probe(Link(stream))
        workdir = Path(old.open_workdir([str(tmp_path)]))
        assert Probe(Link(stream)).describe()["machine"] == HOST_ARCH
        assert not workdir.exists()
        with pytest.raises(LinkError, match="restarted"):
            old.describe()


def test_another_protocol_version_is_refused(monkeypatch):
    monkeypatch.setattr("hilbench._probe.link.VERSION", 99)
    with (
        running_probe() as (stream, _),
        pytest.raises(LinkError, match="speaks protocol 2 and the bench 99"),
    ):
        Link(stream)


def test_a_silent_line_meets_a_deadline():
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(LinkError, match="did not answer"):
        Link(ours, dataclasses.replace(QUICK_SERIAL, deadline=0.2))


def test_the_probe_works_on_a_terminal_and_restores_it():
    every_byte = bytes(range(256)) * 8
    master, slave = pty.openpty()
    cooked = termios.tcgetattr(slave)
    with start_program([probe_program(HOST_ARCH)], stdin=slave, stdout=slave) as process:
        link = Link(FileStream(master), SERIAL)
        assert words.unpack(link.call(words.pack(["ping", every_byte])))[0] == [b"ok", every_byte]
        Probe(link).close()
        assert process.wait(30) == 0
    assert termios.tcgetattr(slave) == cooked
    os.close(master)
    os.close(slave)
