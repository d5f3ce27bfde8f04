"""`hilbench init` works out how to talk to a program, from watching it."""

import contextlib
import socket
from pathlib import Path

import pytest

from hilbench._run.runner import Runner
from hilbench._suite.suite import load_suite
from hilbench._targets import find_target
from hilbench._tools.init.detection import Detector
from hilbench._tools.init.options import InitOptions
from hilbench_base.errors import UsageError
from support.bench import ROOT
from support.servers import python_script
from support.stand_ins import free_port

pytestmark = pytest.mark.slow
STRANGER = (ROOT / "tests/specimens/stranger.py").read_text()


@pytest.fixture
def detect(bench):
    def detect(*args, requests=(), script=STRANGER, **settings):
        binary = python_script(bench.folder, script)
        suite = load_suite(bench.write({"kind": "startup"}, binary=binary, args=args, ready=None))
        options = InitOptions(Path(binary), suite.path, args, settings=settings)
        with contextlib.closing(find_target("local", None)) as target:
            runner = Runner(suite, [], target, bench.folder)
            with runner.testbed(suite.scenarios[0], bench.folder) as testbed:
                return Detector(testbed, options, requests).detect()

    return detect


def require_ipv6():
    if not socket.has_dualstack_ipv6():
        pytest.skip("this host has no IPv6")


def test_a_daemon_that_forks_and_sleeps_before_it_listens(detect):
    port = free_port()
    found = detect("fork", "sleep=1.2", f"resp={port}")
    assert found.settings == {"socket": str(port), "framing": "resp"}
    assert found.default_request == "PING"


def test_the_ipv6_wildcard_is_reached_by_ipv4(detect):
    require_ipv6()
    port = free_port()
    found = detect(f"http=::,{port}")
    assert found.settings == {"socket": str(port), "via": "http"}
    assert found.default_request is None  # it answered 403


def test_another_program_on_the_same_port_is_never_asked(detect):
    require_ipv6()
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        with pytest.raises(UsageError, match=f"port {port}, at ::1 alone"):
            detect(f"http=::1,{port}", requests=["GET /"])
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()


def test_the_requests_choose_among_several_sockets(detect):
    args = ["echo=a.sock", "http=b.sock", "resp=@abstract"]
    found = detect(*args, requests=["GET /ok"])
    assert found.settings == {"socket": "b.sock", "via": "http"}
    assert "is abstract" in " ".join(found.notes)
    assert detect(*args, requests=["hello"]).settings == {"socket": "a.sock"}
    assert detect(*args, socket="b.sock").settings["via"] == "http"


def test_a_socket_in_its_folder_is_named_from_there_and_may_prompt(detect):
    assert detect("console=~/app.sock").settings == {"socket": "app.sock", "reply_end": "^dev> $"}


def test_a_socket_file_that_it_leaves_elsewhere_is_removed(detect, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "a"
    assert detect(f"echo={path}").settings == {"socket": str(path)}
    assert not path.exists()


def test_a_socket_that_changes_at_each_start(detect):
    script = "import os, sys\nsys.argv += [f'http={os.urandom(8).hex()}.sock']\n" + STRANGER
    with pytest.raises(UsageError, match=r"changes at each start .* give it a fixed one"):
        detect(script=script, requests=["GET /ok"])
    buffered = "print('all set')\n" + script
    assert detect(script=buffered).settings == {"pty": "true", "ready": "all set"}


def test_a_ready_line_keeps_only_what_never_changes(detect):
    line = f"say=%a %d %b %Y %T %Z {socket.gethostname()} session {{random}} is up"
    assert detect(line).settings == {"ready": "session.*is up"}


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("import code; code.interact()", {"ready": "^>>> $", "reply_end": "^>>> $"}),
        ("while True: print(input('? '), end='')", {"ready": r"^\? $", "reply_end": r"\? $"}),
        ("import sys\nfor line in sys.stdin: print(line, end='')", {"pty": "true"}),
        ("print(input())", {"via": "process"}),
        ("import sys; print(len(sys.stdin.read()))", {"via": "process"}),
    ],
    ids=["prompt", "no line end", "buffered", "one line", "all of its input"],
)
def test_a_program_on_standard_input(detect, script, settings):
    assert detect(script=script, requests=["1 + 1"]).settings == settings
