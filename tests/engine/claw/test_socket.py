"""The socket front end, under AddressSanitizer."""

import contextlib
import signal
import socket
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.claw import DEADLINE, Client, Running, frame, quick, replies

GOOD = b"aa aaaa"


@pytest.fixture(scope="module")
def path(sanitised_claw, tiny_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("socket") / "s"
    with Running(sanitised_claw, "--weights", tiny_model, "--socket", path) as daemon:
        yield path
        assert daemon.process.poll() is None


@pytest.fixture(scope="module")
def good(claw, tiny_model):
    return replies(claw, tiny_model, [GOOD])[0]


def test_replies_are_those_of_standard_input(path, claw, tiny_model):
    requests, codes = zip(
        (GOOD, "0000"),
        ("开灯".encode(), "0000"),
        ("关灯".encode(), "0B01"),
        (b"", "0A03"),
        (b"caf\xe9", "0A02"),
        (b"a" * 129, "0A01"),
        (b"a" * 65535, "0A01"),
        (GOOD, "0000"),
        strict=True,
    )
    with Client(path) as client:
        answers = [client.ask(request) for request in requests]
    assert answers == replies(claw, tiny_model, requests)
    assert tuple(answer[0] for answer in answers) == codes


@quick
@given(
    st.lists(
        st.binary(max_size=600) | st.text("ab 开😀", max_size=130).map(str.encode), max_size=3
    ),
    st.data(),
)
def test_any_frames_cut_anywhere_get_one_reply_each(path, good, requests, data):
    stream = b"".join(map(frame, [*requests, GOOD]))
    cut = data.draw(st.integers(0, len(stream)))
    with Client(path) as client, Client(path) as other:
        client.socket.sendall(stream[:cut])
        assert other.ask(GOOD) == good
        client.socket.sendall(stream[cut:])
        client.socket.shutdown(socket.SHUT_WR)
        assert {client.reply()[0] for _ in requests} <= {"0000", "0A01", "0A02", "0A03", "0B01"}
        assert client.reply() == good
        assert client.stream.read() == b""


@quick
@given(st.binary(max_size=40))
def test_a_client_may_leave_at_any_point(path, good, sent):
    with Client(path) as client:
        client.socket.sendall(frame(GOOD) + sent)
    with Client(path) as client:
        assert client.ask(GOOD) == good


def test_a_client_that_never_reads_stalls_only_itself_and_loses_nothing(path, good):
    count = 1000  # the replies are far more than a socket holds
    with Client(path) as deaf, Client(path) as other:
        deaf.socket.sendall(frame(b"") * count)
        for _ in range(count // 2):  # each of these gives the daemon a turn for the deaf client too
            assert other.ask(b"")[0] == "0A03"
        assert other.ask(GOOD) == good
        assert {deaf.reply()[0] for _ in range(count)} == {"0A03"}


@pytest.mark.parametrize(
    ("limit", "idlers"), [(1024, 100), (12, 10)], ids=["places", "descriptors"]
)
def test_idle_clients_make_way_when_there_is_no_room(
    claw, tiny_model, good, tmp_path, limit, idlers
):
    command = [claw, "--weights", tiny_model, "--socket", tmp_path / "s"]
    with Running("prlimit", f"--nofile={limit}", *command), contextlib.ExitStack() as stack:
        idle = [stack.enter_context(Client(tmp_path / "s")) for _ in range(idlers)]
        assert stack.enter_context(Client(tmp_path / "s")).ask(GOOD) == good
        assert idle[0].stream.read() == b""


def test_only_a_dead_daemons_socket_is_replaced(claw, tiny_model, good, tmp_path):
    def refusal(name):
        result = subprocess.run([*command, tmp_path / name], capture_output=True, timeout=DEADLINE)
        assert (result.returncode, result.stdout) == (1, b"")
        return result.stderr[:4]

    command = [claw, "--weights", tiny_model, "--socket"]
    (tmp_path / "notes").write_text("mine")
    with Running(*command, tmp_path / "s"):
        codes = [refusal(name) for name in ("s", "notes", "no/s", "s" * 108)]
        assert codes == [b"0904", b"0904", b"0903", b"0903"]
    assert (tmp_path / "notes").read_text() == "mine"
    assert (tmp_path / "s").is_socket()  # it was killed outright

    with Running(*command, tmp_path / "s") as daemon, Client(tmp_path / "s") as client:
        assert client.ask(GOOD) == good
        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(DEADLINE) == 0
    assert not (tmp_path / "s").exists()
