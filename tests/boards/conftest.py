import json
import os
from unittest import mock

import pytest
import yaml

from bench_support import HOST_ARCH, eventually, hilbench, run_suite, specimen
from boards import stand_ins
from hilbench._debian_root import unpack_into
from hilbench._processes import helper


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
        return [path.name for path in self.workdir.iterdir() if not path.name.startswith("hilbench-cache-")]


@pytest.fixture
def lab(bench):
    return Lab(bench)


@pytest.fixture(scope="session")
def _guest(tmp_path_factory):
    guest = stand_ins.Guest(tmp_path_factory.mktemp("guest"))
    with helper(guest.command, **stand_ins.QUIET):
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
