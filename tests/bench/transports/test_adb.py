"""What is particular to adb. The contract's test covers the rest."""

import contextlib
import hashlib
import os
import random
import select
import socket
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe.link import LinkError
from hilbench._targets import find_target
from hilbench._transports.adb import transport
from hilbench._transports.adb.devices import Device, choose_device, parse_devices
from hilbench._transports.adb.server import AdbServer
from hilbench._transports.adb.settings import Adb
from hilbench._transports.adb.shell_protocol import ShellProtocolStream
from hilbench_base.errors import BenchError, UsageError
from support import adb_stand_ins
from support.adb_stand_ins import adb_device, android_adbd, old_adbd
from support.bench import MIB, specimen
from support.stand_ins import free_port, in_background

GOOD = {"kind": "memory", "args": "load=model.bin say=READY serve", "limits": {"peak_rss": "9 MiB"}}
SHARED = "0123456789ABCDEF"
TWINS = (
    f"{SHARED}       device usb:1-2 transport_id:1\n"
    f"{SHARED}       device usb:1-3.1 product:a model:Tina device:b transport_id:2\n"
)
NO_PERMISSIONS = (
    "c3d9b8 no permissions (user in plugdev group; are your udev rules wrong?); "
    "see [a page] usb:3-1 transport_id:7\n"
)


@pytest.fixture(autouse=True)
def _no_settling(monkeypatch):
    monkeypatch.setattr(transport, "_SETTLING_TIME", 0)


@contextlib.contextmanager
def answering(answer):
    """The address of a server that gives that answer to everything. It stands in for USB."""

    def serve(stop):
        while not stop.is_set():
            if select.select([server], [], [], 0.01)[0]:
                with server.accept()[0] as client:
                    client.recv(4096)
                    client.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server, in_background(serve):
        yield f"127.0.0.1:{server.getsockname()[1]}"


def refusal(lab, adb, **settings):
    lab.write(board={"adb": adb, "timeouts": {"connect": "1 ms"}} | settings)
    with (
        contextlib.closing(find_target("board", lab.path)) as target,
        pytest.raises(BenchError) as refused,
    ):
        target.open()
    return str(refused.value)


@pytest.mark.parametrize(
    ("listing", "serial", "message"),
    [
        ("", None, "there is no adb device; check its power"),
        (TWINS, "c3d9b8", f"there is no adb device c3d9b8, only {SHARED} at usb:1-2, {SHARED} at"),
        (TWINS + NO_PERMISSIONS, None, "c3d9b8 at usb:3-1); name one, as in adb://SERIAL"),
        (TWINS, SHARED, "give the port of one in its place: usb:1-2, usb:1-3.1"),
        (NO_PERMISSIONS, "c3d9b8", "no permissions on USB; join the group plugdev"),
        ("a offline usb:1-1 transport_id:1\n", "a", "is offline; run `adb reconnect offline`"),
        ("a recovery usb:1-1 transport_id:1\n", "usb:1-1", "is in recovery mode"),
        ("a\x1b[2J offline transport_id:1\n", None, "the adb device a\\x1b[2J is offline"),
        ("a device usb:1-1\n", "a", "the adb server is too old"),
    ],
)
def test_a_device_on_usb_that_cannot_be_used_is_named(lab, listing, serial, message):
    with answering(b"OKAY%04x%s" % (len(listing), listing.encode())) as server:
        assert message in refusal(lab, {"server": server} | ({"serial": serial} if serial else {}))


def test_a_person_is_needed_for_an_unauthorised_device_so_it_is_not_power_cycled(lab):
    listing = b"a unauthorized usb:1-1 transport_id:1\n"
    power = {"off": "touch cycled", "on": "true", "pause": "1 ms"}
    with answering(b"OKAY%04x%s" % (len(listing), listing)) as server:
        assert "is unauthorised" in refusal(lab, {"server": server}, power=power)
    assert not (lab.folder / "cycled").exists()


def test_a_missing_program_and_a_missing_or_strange_server_are_named(lab, monkeypatch):
    monkeypatch.setenv("PATH", str(lab.folder))
    assert "adb is not installed; run: sudo apt-get install adb" in refusal(lab, "a")
    assert "there is no adb server" in refusal(lab, {"server": f"127.0.0.1:{free_port()}"})
    with answering(b"SSH-2.0-dropbear\r\n") as server:
        assert f"what listens at {server} is not an adb server" in refusal(lab, {"server": server})


def test_no_twin_stands_in_for_a_board_that_is_rebooting():
    first, second = parse_devices(TWINS)
    assert choose_device([first, second], SHARED, second.place) == second
    with pytest.raises(LinkError, match=r"there is no adb device usb:1-3\.1"):
        choose_device([first], SHARED, second.place)


@given(
    serial=st.text("09AFaf:.?-", min_size=1, max_size=30)
    | st.sampled_from(["(no serial number)", "adb-1 (2)._adb-tls-connect._tcp"]),
    state=st.sampled_from(["device", "offline", "unauthorized", "no permissions"]),
    usb=st.sampled_from([None, "usb:1-2", "usb:3-1.4.2"]),
    number=st.integers(1, 1 << 40),
)
def test_a_line_of_the_listing_is_read_back(serial, state, usb, number):
    advice = " (is a device rule wrong?); see [a page]" if state == "no permissions" else ""
    line = f"{serial:22} {state}{advice} {usb or ''} model:M device:d transport_id:{number}\n"
    assert parse_devices(line) == [Device(serial, state, str(number), usb, "M")]


@pytest.mark.parametrize(
    ("text", "serial"),
    [
        ("adb://", None),
        (f"ADB://{SHARED}/", SHARED),
        ("adb://172.32.0.93", "172.32.0.93:5555"),
        ("[fe80::1]", "[fe80::1]:5555"),
        ("usb:1-2", "usb:1-2"),
    ],
)
def test_the_forms_of_a_serial(text, serial):
    assert Adb.model_validate(text).serial == serial


@pytest.mark.parametrize("url", ["adb://a:0", "adb://a:99999", "adb://a\nb", "adb://me:s3cret@a"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(UsageError, match="--target: serial: ") as refused:
        find_target(url)
    assert "s3cret" not in str(refused.value)


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({}, "127.0.0.1:5037"),
        ({"ANDROID_ADB_SERVER_PORT": "5038"}, "127.0.0.1:5038"),
        ({"ANDROID_ADB_SERVER_ADDRESS": "lab"}, "lab:5037"),
        ({"ADB_SERVER_SOCKET": "tcp:9", "ANDROID_ADB_SERVER_PORT": "5038"}, "127.0.0.1:9"),
        ({"ADB_SERVER_SOCKET": "localabstract:adb"}, "@adb"),
    ],
)
def test_the_server_is_the_one_that_adb_would_use(monkeypatch, variables, name):
    monkeypatch.setattr(os, "environ", variables)
    assert AdbServer.from_environment().name == name  # which opens no socket


class Pieces:
    """A socket that gives and takes a few bytes at a time, until Ctrl-C if `interrupt_at` says."""

    def __init__(self, incoming, size, interrupt_at=None):
        self.sent = b""
        self._incoming = incoming
        self._size = size
        self._interrupt_at = interrupt_at

    def settimeout(self, _):
        pass

    def recv(self, _):
        piece, self._incoming = self._incoming[: self._size], self._incoming[self._size :]
        return piece

    def send(self, data):
        if len(self.sent) == self._interrupt_at:
            self._interrupt_at = None
            raise KeyboardInterrupt
        self.sent += data[: self._size]
        return len(data[: self._size])


def packet(kind, data):
    return struct.pack("<BI", kind, len(data)) + data


@given(st.lists(st.tuples(st.sampled_from([1, 2, 5]), st.binary())), st.integers(1, 40))
def test_output_is_taken_from_packets_however_they_are_split(packets, size):
    incoming = b"".join(packet(*each) for each in [*packets, (3, b"\0"), (1, b"after the exit")])
    stream = ShellProtocolStream(Pieces(incoming, size))
    stream.settimeout(60)
    output = b"".join(iter(lambda: stream.recv(7), b""))
    assert output == b"".join(data for kind, data in packets if kind != 5)


def test_a_packet_that_ctrl_c_cut_short_is_finished_before_the_next():
    connection = Pieces(b"", 2, interrupt_at=6)
    stream = ShellProtocolStream(connection)
    stream.settimeout(60)
    with pytest.raises(KeyboardInterrupt):
        stream.sendall(b"first")
    stream.sendall(b"second")
    assert connection.sent == packet(0, b"first") + packet(0, b"second")


@pytest.mark.usefixtures("busybox")
@pytest.mark.needs("server")
def test_android_with_no_lab_file(lab, cli):
    suite = lab.bench.write(GOOD, GOOD | {"limits": {"peak_rss": "1 KiB"}})
    with adb_device(android_adbd(lab.folder, lab.workdir)) as device:
        _, output = cli("run", suite, "--target", f"adb://{device}", "--out", lab.folder / "out")
        _, alone = cli("exec", "--target", "adb://", "--json", "--", specimen(), "exit=7")
    assert '"exit_code": 7' in alone
    record = lab.bench.latest.record
    assert [scenario["verdict"] for scenario in record["scenarios"]] == ["pass", "fail"], output
    provenance = record["target"]["provenance"]
    assert (provenance["transport"], provenance["workdir"]) == ("adb", "/data/local/tmp")
    assert (provenance["adb"]["serial"], provenance["adb"]["shell"]) == (device, "shell_v2")
    assert lab.leftovers() == []


@pytest.mark.usefixtures("busybox")
@pytest.mark.needs("server")
def test_every_byte_crosses_the_terminal_of_an_old_daemon_that_runs_mksh(lab, cli):
    content = random.Random(1).randbytes(MIB)
    (lab.folder / "model.bin").write_bytes(content)
    script = lab.folder / "hash.sh"
    script.write_text("#!/bin/sh\nsha256sum model.bin\n")
    tools = lab.folder / "bin"
    tools.mkdir()
    (tools / "sh").symlink_to("/bin/mksh")
    with adb_device(["env", f"PATH={tools}:{os.environ['PATH']}", *old_adbd()]) as device:
        lab.on_host(adb=device)
        options = ["--lab", lab.path, "--json", "--file", lab.folder / "model.bin"]
        _, output = cli("exec", "--target", "board", *options, "--", script)
    assert hashlib.sha256(content).hexdigest() in output


@pytest.mark.usefixtures("busybox")
@pytest.mark.needs("server")
def test_a_device_on_the_network_that_cannot_be_used_is_named(lab):
    locked = lab.folder / "locked"
    locked.write_text("#!/bin/sh\necho 'log in with adb_auth first'\n")
    locked.chmod(0o755)
    patient = {"timeouts": {"connect": "60 s"}}
    with adb_device(old_adbd("unauthorised")) as device:
        assert "is unauthorised; accept the prompt" in refusal(lab, device, **patient)
        assert "adb cannot connect to 127.0.0.1:9 " in refusal(lab, "127.0.0.1:9")
    with adb_device(old_adbd("mute")) as device:
        assert "is offline; check that the port is adbd's" in refusal(lab, device)
    with adb_device(old_adbd(locked)) as device:
        assert "gave no shell: it said 'log in with adb_auth first'" in refusal(lab, device)


@pytest.mark.needs("server")
def test_a_server_is_started_if_none_runs(lab, monkeypatch):
    port = free_port()
    for name, value in adb_stand_ins.server_environment(lab.folder).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("ADB_SERVER_SOCKET", f"tcp:{port}")
    try:
        assert "there is no adb device a; check" in refusal(lab, "a")
    finally:
        with socket.create_connection(("127.0.0.1", port), 60) as server:
            server.sendall(b"0009host:kill")
            assert server.recv(4) == b"OKAY"
