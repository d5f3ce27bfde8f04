"""Fixtures for the bench's tests: a lab file, stand-ins for boards, and a finished run."""

import json
import os
import shutil
from unittest import mock

import pytest
import yaml

from hilbench._tools.debian_root import unpack_into
from support import adb_stand_ins, stand_ins
from support.bench import HOST_ARCH, Bench, eventually, hilbench, run_suite, specimen


@pytest.fixture(autouse=True)
def _own_ssh_state(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


@pytest.fixture(autouse=True)
def _own_adb_server(monkeypatch, tmp_path):
    """No test can reach the user's. None can start here either, since there is no such folder."""
    monkeypatch.setenv("ADB_SERVER_SOCKET", f"localfilesystem:{tmp_path}/absent/adb")
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    for name, value in adb_stand_ins.NO_SEARCH.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def busybox(tmp_path_factory):
    """Unpacked and not installed, since the package would replace the host's own."""
    folder = tmp_path_factory.mktemp("busybox")
    unpack_into(folder, "bookworm", HOST_ARCH, ["busybox-static"], bare=True)
    with mock.patch.dict(os.environ, PATH=f"{folder}/bin:{os.environ['PATH']}"):
        yield


class Lab:
    """A lab file, and commands that use it. A stand-in on this host works in `workdir`."""

    def __init__(self, bench):
        self.bench = bench
        self.folder = bench.folder
        self.path = bench.folder / "lab.yaml"
        self.workdir = bench.folder / "board"
        self.workdir.mkdir()

    def write(self, **boards):
        self.path.write_text(yaml.safe_dump({"targets": boards}, allow_unicode=True))

    def on_host(self, **settings):
        """Writes a lab file whose one board, named "board", is a stand-in on this host."""
        self.write(board={"workdir": str(self.workdir)} | settings)

    def exec(self, *args, binary=None, timeout="60s"):
        options = ["--target", "board", "--lab", self.path, "--json", "--timeout", timeout]
        return hilbench("exec", *options, "--", binary or specimen(), *args)

    def exec_json(self, *args, **options):
        result = self.exec(*args, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def works(self, **options):
        return self.exec_json("say=hello", **options)["stdout"] == "hello\n"

    def refusal(self, **options):
        """The message with which the bench refuses to run a program on the board."""
        result = self.exec("say=hello", **options)
        assert result.returncode in (2, 3)
        assert "Traceback" not in result.stderr
        return result.stderr.splitlines()[-1]

    def run(self, *scenarios, like="local", target="board", **subject):
        """Runs a suite. `like` names a built-in target of the board's architecture."""
        suite = self.bench.write(*scenarios, target=like, **subject)
        return run_suite(suite, target, self.folder / "out", "--lab", self.path)

    def leftovers(self):
        names = [path.name for path in self.workdir.iterdir()]
        return [name for name in names if not name.startswith("hilbench-cache-")]


@pytest.fixture
def lab(bench):
    return Lab(bench)


@pytest.fixture(scope="session")
def _guest(tmp_path_factory):
    guest = stand_ins.Guest(tmp_path_factory.mktemp("guest"), adb_stand_ins.adbd_files("armv7"))
    with guest.running():
        yield guest


@pytest.fixture
def guest(_guest):
    eventually(_guest.is_up)
    return _guest


@pytest.fixture
def cable(guest):
    cable = stand_ins.Cable(guest.port)
    with stand_ins.in_background(cable.carry):
        yield cable


SCENARIOS = [
    {
        "name": "start",
        "kind": "startup",
        "cache": "warm",
        "runs": 3,
        "limits": {"startup_p95": "20 s"},
    },
    {
        "name": "small",
        "kind": "memory",
        "requests": "requests.txt",
        "limits": {"peak_rss": "10 MiB"},
    },
    {"name": "tiny", "kind": "memory", "limits": {"peak_rss": "1 KiB"}},
    {
        "name": "cut",
        "kind": "fault",
        "fault": "truncated-after-ready",
        "file": "model.bin",
        "requests": "requests.txt",
    },
    {"name": "answers", "kind": "accuracy", "dataset": "cases.csv", "limits": {"accuracy": "50 %"}},
    {
        "name": "dies",
        "kind": "memory",
        "args": "say=READY serve end segv",
        "limits": {"peak_rss": "10 MiB"},
    },
]


@pytest.fixture(scope="session")
def real_run_once(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("real"))
    (bench.folder / "cases.csv").write_text("input,expected\na,65536\nb,65536\nc,7\n")
    result = bench.run(*SCENARIOS, args="map=model.bin say=READY serve sum")
    verdicts = [scenario["verdict"] for scenario in result.record["scenarios"]]
    assert verdicts == ["pass", "pass", "fail", "fail", "pass", "fail"]
    return result.folder


@pytest.fixture
def real_run(real_run_once, tmp_path):
    """A copy of the result folder of a local run, in which three scenarios of six fail."""
    return shutil.copytree(real_run_once, tmp_path / "real")
