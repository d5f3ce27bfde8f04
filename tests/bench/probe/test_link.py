import contextlib
import dataclasses
import hashlib
import os
import pty
import random
import select
import socket
import subprocess
import termios
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe import frames, link, words
from hilbench._probe.client import Probe
from hilbench._probe.link import SERIAL, Link, LinkError, LinkSettings
from hilbench._probe.program import probe_program
from hilbench._probe.script import Script
from hilbench._subject.payload import Payload
from hilbench_base.errors import BenchError
from support.bench import HOST_ARCH, descendant_named, eventually, is_alive, running_probe, specimen

QUICK_SERIAL = dataclasses.replace(SERIAL, resend=0.01)
any_frame = st.builds(
    frames.Frame,
    st.integers(0, 2**32 - 1),
    st.integers(0, 2**32 - 1),
    st.integers(0, 15),
    st.binary(),
)


class BadLine:
    """Drops, flips and repeats bytes in both directions, and lets kernel messages land among them."""

    def __init__(self, stream, seed):
        self.stream, self.settimeout, self.random, self.faults = (
            stream,
            stream.settimeout,
            random.Random(seed),
            0,
        )

    def damage(self, data):
        if not data or self.random.random() > 0.25:
            return data
        self.faults += 1
        at = self.random.randrange(len(data))
        middle = self.random.choice(
            [b"", bytes([data[at] ^ 4]), b"[ 1.5] usb 1-1: reset\r\n", b"\n" + data]
        )
        return data[:at] + middle + data[at + 1 :] or b"\0"

    def sendall(self, data):
        self.stream.sendall(self.damage(data))

    def recv(self, size):
        return self.damage(self.stream.recv(size))


@given(any_frame, st.booleans())
def test_a_frame_is_one_line_and_decodes_to_itself(frame, through_terminal):
    _, line, _ = frames.encode(frames.TO_PROBE, frame, through_terminal=through_terminal).split(
        b"\n"
    )
    assert (
        frames.decode(frames.TO_PROBE, line)
        == frames.decode(frames.TO_PROBE, line + b"\r")
        == frame
    )
    assert frames.decode(frames.FROM_PROBE, line) is None  # an echo is not an answer
    assert not through_terminal or not set(line) & {*range(0x20), 0x7F, 0xFF}


@given(any_frame, st.data())
def test_a_damaged_frame_never_decodes_to_another(frame, data):
    line = frames.encode(frames.TO_PROBE, frame, through_terminal=True).strip(b"\n")
    at = data.draw(st.integers(0, len(line) - 1))
    damaged = line[:at] + data.draw(st.binary(max_size=3)) + line[at + 1 :]
    assert frames.decode(frames.TO_PROBE, damaged) in (None, frame)


@given(st.lists(st.binary()), st.integers(0, 40))
def test_words_unpack_whole_or_not_at_all(items, cut):
    packed = words.pack(items)
    assert words.unpack(packed) == (items, len(packed))
    found, used = words.unpack(packed[:cut])
    assert found == items[: len(found)]
    assert used == len(words.pack(found))


def test_the_probe_echoes_any_message_after_any_noise():
    with running_probe() as (stream, _):
        line = Link(stream, LinkSettings(fragment=50))

        @given(st.lists(st.binary(max_size=300)), st.binary())
        def check(items, noise):
            stream.sendall(b"#>" + noise)
            assert words.unpack(line.call(words.pack(["ping", *items])))[0] == [b"ok", *items]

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


def test_a_file_gets_its_name_only_if_its_hash_is_right(tmp_path):
    source = tmp_path / "source"
    with running_probe() as (stream, _), contextlib.closing(Probe(Link(stream))) as probe:
        workdir = Path(probe.open_workdir([str(tmp_path)]))
        for size in [*range(130), 255 << 10, 600_001]:
            source.write_bytes(content := random.Random(size).randbytes(size))
            probe.place(source, hashlib.sha256(content).hexdigest(), f"f/{size}", 0o644)
            assert (workdir / f"f/{size}").read_bytes() == content
        with pytest.raises(BenchError, match="has changed since"):
            probe.place(source, "0" * 64, "wrong", 0o644)
        assert not (workdir / "wrong").exists()


def test_the_probe_itself_refuses_framed_content_with_another_hash(tmp_path):
    with running_probe() as (stream, _):
        line = Link(stream)
        with contextlib.closing(Probe(line)) as probe:
            workdir = Path(probe.open_workdir([str(tmp_path)]))
            line.call(words.pack(["begin", 0o644]))
            line.call(words.pack(["append", b"damaged"]))
            assert b"arrived with" in line.call(
                words.pack(["commit", hashlib.sha256(b"whole").hexdigest(), "file"])
            )
            assert not (workdir / "file").exists()


def test_an_upload_cut_by_ctrl_c_is_cleared_away(tmp_path):
    class Interrupting:
        def __init__(self, stream):
            self.stream, self.settimeout, self.recv, self.is_armed = (
                stream,
                stream.settimeout,
                stream.recv,
                True,
            )

        def sendall(self, data):
            if self.is_armed and len(data) > 100_000:
                self.is_armed = False
                self.stream.sendall(data[:1000])
                raise KeyboardInterrupt
            self.stream.sendall(data)

    (source := tmp_path / "source").write_bytes(content := bytes(range(256)) * 4000)
    with running_probe() as (stream, process):
        with contextlib.closing(Probe(Link(Interrupting(stream)))) as probe:
            workdir = Path(probe.open_workdir([str(tmp_path)]))
            with pytest.raises(KeyboardInterrupt):
                probe.place(source, hashlib.sha256(content).hexdigest(), "file", 0o644)
        assert process.wait(30) == 0
        assert not workdir.exists()


def test_the_lease_is_renewed_while_the_host_lives_and_its_expiry_cleans_up(tmp_path):
    with running_probe() as (stream, process):
        line = Link(stream, LinkSettings(lease=2))
        probe = Probe(line)
        workdir = Path(probe.open_workdir([str(tmp_path)]))
        script = Script(".", 600)
        script.spawn([str(specimen()), "hang"], {})
        script.await_exit()
        line.call(words.pack(["start", 0, *script.steps]))
        subject = eventually(lambda: descendant_named(process.pid, "specimen"))
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(3)
        line.close()  # the stream stays open, as a UART does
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
    monkeypatch.setattr(link, "VERSION", 99)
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

    class Terminal:
        def settimeout(self, seconds):
            self.timeout = seconds

        def sendall(self, data):
            os.write(master, data)

        def recv(self, size):
            if not select.select([master], [], [], self.timeout)[0]:
                raise TimeoutError
            return os.read(master, size)

    master, slave = pty.openpty()
    cooked = termios.tcgetattr(slave)
    with subprocess.Popen([probe_program(HOST_ARCH)], stdin=slave, stdout=slave) as process:
        line, every_byte = Link(Terminal(), SERIAL), bytes(range(256)) * 8
        assert words.unpack(line.call(words.pack(["ping", every_byte])))[0] == [b"ok", every_byte]
        Probe(line).close()
        assert process.wait(30) == 0
    assert termios.tcgetattr(slave) == cooked
    os.close(master)
    os.close(slave)
