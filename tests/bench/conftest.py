import json
import os
import shutil
from unittest import mock

import pytest
import yaml

from hilbench._tools.debian_root import unpack_into
from hilbench_base.processes import background_program
from support import stand_ins
from support.bench import HOST_ARCH, Bench, eventually, hilbench, run_suite, specimen


@pytest.fixture(autouse=True)
def _own_ssh_state(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


@pytest.fixture(scope="session")
def busybox(tmp_path_factory):
    """Unpacked and not installed, since the package would replace the host's own."""
    folder = tmp_path_factory.mktemp("busybox")
    unpack_into(folder, "bookworm", HOST_ARCH, ["busybox-static"])
    with mock.patch.dict(os.environ, PATH=f"{folder}/bin:{os.environ['PATH']}"):
        yield


class Lab:
    """A lab file, and commands that use it. A stand-in on this host works in `workdir`."""

    def __init__(self, bench):
        self.bench, self.folder = bench, bench.folder
        self.path, self.workdir = bench.folder / "lab.yaml", bench.folder / "board"
        self.workdir.mkdir()

    def write(self, **boards):
        self.path.write_text(yaml.safe_dump({"targets": boards}, allow_unicode=True))

    def on_host(self, **settings):
        self.write(board={"workdir": str(self.workdir)} | settings)

    def exec(self, *args, binary=None, timeout="60s"):
        options = ["--target", "board", "--lab", self.path, "--json", "--timeout", timeout]
        return hilbench("exec", *options, "--", binary or specimen(), *args)

    def says(self, *args, **options):
        done = self.exec(*args, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def works(self, **options):
        return self.says("say=hello", **options)["stdout"] == "hello\n"

    def refusal(self, **options):
        done = self.exec("say=hello", **options)
        assert done.returncode in (2, 3)
        assert "Traceback" not in done.stderr
        return done.stderr.splitlines()[-1]

    def run(self, *scenarios, like="local", target="board", **subject):
        suite = self.bench.write(*scenarios, target=like, **subject)
        return run_suite(suite, target, self.folder / "out", "--lab", self.path)

    def leftovers(self):
        return [
            path.name
            for path in self.workdir.iterdir()
            if not path.name.startswith("hilbench-cache-")
        ]


@pytest.fixture
def lab(bench):
    return Lab(bench)


@pytest.fixture(scope="session")
def _guest(tmp_path_factory):
    guest = stand_ins.Guest(tmp_path_factory.mktemp("guest"))
    with background_program(guest.command, **stand_ins.QUIET):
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
    assert [each["verdict"] for each in result.record["scenarios"]] == [
        "pass",
        "pass",
        "fail",
        "fail",
        "pass",
        "fail",
    ]
    return result.folder


@pytest.fixture
def real_run(real_run_once, tmp_path):
    """A copy of the result folder of a run on this machine, in which three scenarios of six fail."""
    return shutil.copytree(real_run_once, tmp_path / "real")
