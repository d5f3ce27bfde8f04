"""Starting the probe on awkward boards."""

import functools
import itertools
import subprocess

import pytest

from hilbench._probe.client import Probe
from hilbench._probe.link import RELIABLE, SERIAL, Link, LinkError
from hilbench._probe.upload_progress import UploadProgress
from hilbench._targets import bootstrap
from hilbench._transports.shell import Shell
from hilbench._transports.streams import piped
from hilbench_base.processes import start_program
from hilbench_base.progress import progress_to
from support.bench import specimen
from support.stand_ins import console


class SlowLoader:
    """A shell whose loader loses nothing, but answers its second frame after the deadline."""

    settings = SERIAL
    answer_timeout = 1

    def __init__(self):
        self.held = self.frames = 0
        self.answers = [0]
        self.was_late = False

    def send_command(self, _):
        pass

    def ask(self, _):
        pass

    def write(self, frame):
        self.frames += 1
        if frame.session == self.held:
            self.held += len(frame.payload)
        self.answers.append(self.held)

    def expect(self, patterns, _):
        if self.frames == 2 and not self.was_late:
            self.was_late = True
            return None
        return patterns[0].search(b"#=%08x;" % self.answers.pop(0))


def test_one_late_answer_does_not_slow_the_rest_of_the_probes_upload(monkeypatch):
    monkeypatch.setattr(bootstrap.frames, "encode", lambda _, frame, **__: frame)
    loader = SlowLoader()
    assert bootstrap._upload_probe(loader, "", bytes(100 * SERIAL.fragment))
    assert loader.frames < 110


def test_a_slow_line_shows_the_time_left_for_the_loader_and_for_the_probe(monkeypatch):
    monkeypatch.setattr(bootstrap.frames, "encode", lambda _, frame, **__: frame)
    slow_clock = functools.partial(next, itertools.count(step=5))
    monkeypatch.setattr(
        bootstrap, "UploadProgress", functools.partial(UploadProgress, clock=slow_clock)
    )
    lines = []
    with progress_to(lines.append):
        bootstrap._type_loader(SlowLoader(), bytes(480))
        bootstrap._upload_probe(SlowLoader(), "", bytes(100 * SERIAL.fragment))
    assert lines[0].endswith("sending the probe's loader: 48 B of 480 B, about 45 s left")
    assert "sending the probe: 480 B of 46.9 KiB, about 8 min left" in "".join(lines)


def test_what_was_meant_for_a_probe_that_has_ended_is_not_run_by_the_shell(tmp_path):
    with piped(["sh"]) as stream:
        shell = Shell(stream, RELIABLE)
        bootstrap.start_probe(shell, None, [str(tmp_path)], sudo=False)
        Probe(Link(stream)).close()
        with pytest.raises(LinkError, match=r"closed|broke"):
            shell.ask("r=ran")


@pytest.mark.needs("server")
def test_a_work_folder_is_found_by_trying_or_each_cause_is_named(lab):
    mounts = {
        "closed": "tmpfs -o ro",
        "noexec": "tmpfs -o noexec",
        "full": "tmpfs -o size=4k",
        "ram": "ramfs",
    }
    folders = [str(lab.folder / name) for name in mounts]
    script = "".join(
        f"mkdir {folder}; mount -t {file_system} none {folder}; "
        for folder, file_system in zip(folders, mounts.values(), strict=True)
    )
    with console(f"{script} echo >{lab.folder}/full/filler; exec sh -i") as device:
        lab.on_host(serial=device, workdir=folders[:3])
        refusal = lab.refusal()
        for cause in ("closed is read-only", "noexec is noexec", "full is full", "workdir"):
            assert cause in refusal
        lab.on_host(serial=device, workdir=folders)
        assert lab.works()


@pytest.mark.needs("server")
def test_a_copy_of_the_binary_that_still_runs_is_no_obstacle(lab):
    with console("exec sh -i") as device:
        lab.on_host(serial=device)
        assert lab.works()
        binary = specimen().read_bytes()
        (cached,) = (path for path in lab.workdir.glob("*/*") if path.read_bytes() == binary)
        cached.chmod(0o700)
        with start_program([cached, "serve"], stdin=subprocess.PIPE):
            assert lab.works()


@pytest.mark.needs("server")
def test_sudo_is_used_only_when_asked_for(lab):
    tools = lab.folder / "bin"
    tools.mkdir()
    (tools / "sudo").write_text(
        f'#!/bin/sh\nshift; [ ! -e {tools}/locked ] && PATH=/sudo:$PATH exec "$@"\n'
    )
    (tools / "sudo").chmod(0o755)
    with console(f"PATH={tools}:$PATH exec sh -i") as device:
        for sudo in (False, True):
            lab.on_host(serial=device, sudo=sudo)
            assert lab.exec_json("env=PATH")["stdout"].startswith("/sudo") == sudo
        (tools / "locked").touch()
        assert "NOPASSWD" in lab.refusal()
    assert lab.leftovers() == []


@pytest.mark.needs("server")
def test_a_shell_with_no_base64_stat_or_sha256sum(lab):
    tools = lab.folder / "bin"
    tools.mkdir()
    for name in ("sh", "cat", "chmod", "rm"):
        (tools / name).symlink_to(f"/bin/{name}")
    with console(f"PATH={tools} exec sh -i") as device:
        lab.on_host(serial=device)
        assert lab.works()
