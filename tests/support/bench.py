"""Runs the real commands on suites made for a test, and watches the processes that they start."""

import contextlib
import io
import json
import platform
import signal
import socket
import subprocess
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import yaml

from hilbench._probe.program import probe_program
from hilbench_toolchain.compiler import compile_static

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))
# Options that save a second on each start of another pytest.
QUICK = ("-pno:labgrid", "-pno:hypothesispytest", "-pno:anyio", "--assert=plain")
HOST_ARCH = platform.machine()
KIB, MIB = 1 << 10, 1 << 20


def specimen(arch=HOST_ARCH):
    return compile_static("specimen", [ROOT / "tests/specimens/specimen.c"], arch)


def specimen_for(target):
    return specimen(HOST_ARCH if target == "local" else "armv7")


def hilbench(*args, timeout=900, **options):
    return subprocess.run(
        [SCRIPTS / "hilbench", *args], capture_output=True, text=True, timeout=timeout, **options
    )


def in_process(*args):
    """The command's exit code and all that it printed. It saves the second that Python takes."""
    from hilbench._cli import main

    with (
        mock.patch("sys.argv", ["hilbench", *map(str, args)]),
        mock.patch("signal.signal"),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(output),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    assert "Traceback" not in output.getvalue(), output.getvalue()
    return ending.value.code, output.getvalue()


@dataclass
class Result:
    """A finished run: its exit code, what it printed, and its result folder."""

    code: int
    output: str
    folder: Path

    @property
    def record(self):
        return json.loads((self.folder / "record.json").read_text())

    @property
    def scenario(self):
        (only,) = self.record["scenarios"]
        return only

    def __getitem__(self, name):
        return next(scenario for scenario in self.record["scenarios"] if scenario["name"] == name)

    def value(self, measurement):
        return self.scenario["measurements"][measurement]["value"]


def run_suite(suite, target, out, *args, **options):
    done = hilbench("run", suite, "--target", target, "--out", out, *args, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout + done.stderr, out)


class Bench:
    """A folder with a 64 KiB model.bin and five requests, in which to qualify the specimen."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "model.bin").write_bytes(b"\1" * 64 * KIB)
        (folder / "requests.txt").write_text("one\ntwo\nthree\nfour\nfive\n")

    def write(self, *scenarios, target="local", **subject):
        """A setting given as None is left out."""
        subject = {
            "name": "specimen",
            "binary": str(specimen_for(target)),
            "files": ["model.bin"],
            "ready": "^READY",
        } | subject
        suite = {
            "subject": {key: value for key, value in subject.items() if value is not None},
            "scenarios": [
                {"name": f"s{number}"} | scenario for number, scenario in enumerate(scenarios, 1)
            ],
        }
        path = self.folder / "suite.yaml"
        path.write_text(yaml.safe_dump(suite, allow_unicode=True, sort_keys=False))
        return path

    def run(self, *scenarios, target="local", options=(), **subject):
        suite, out = self.write(*scenarios, target=target, **subject), self.folder / "out"
        return Result(*in_process("run", suite, "--target", target, "--out", out, *options), out)

    def start(self, *scenarios, target="local", like=None, **subject):
        """For a board in lab.yaml, `like` names a built-in target of the same architecture."""
        suite = self.write(*scenarios, target=like or target, **subject)
        return subprocess.Popen(
            [SCRIPTS / "hilbench", "run", suite, "--target", target, "--out", self.folder / "out"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=heed_ctrl_c,
        )

    @property
    def latest(self):
        return Result(None, "", self.folder / "out")


@contextlib.contextmanager
def running_probe():
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([probe_program(HOST_ARCH)], stdin=theirs, stdout=theirs)
    with process, ours:
        yield ours, process


def heed_ctrl_c():
    """For a child, since tests that run as a background job inherit SIG_IGN."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def eventually(condition, deadline=300):
    end = time.monotonic() + deadline
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return result


def _status(pid):
    try:
        name, rest = Path(f"/proc/{pid}/stat").read_text().split("(", 1)[1].rsplit(")", 1)
    except (OSError, IndexError):
        return None
    state, parent = rest.split()[:2]
    return None if state == "Z" else (name, int(parent))


def is_alive(pid):
    return _status(pid) is not None


def descendants(root):
    """Process ids and names."""
    everyone = {
        int(path.name): status
        for path in Path("/proc").glob("[0-9]*")
        if (status := _status(path.name))
    }
    found, parents = {}, {root}
    while parents:
        children = {pid: name for pid, (name, parent) in everyone.items() if parent in parents}
        found |= children
        parents = set(children)
    return found


def descendant_named(root, prefix):
    return next((pid for pid, name in descendants(root).items() if name.startswith(prefix)), None)
