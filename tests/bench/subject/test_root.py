"""A subject in its own root. The root is the static specimen and a few files, so it is quick."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from hilbench._probe.client import Probe
from support.bench import HOST_ARCH, KIB, MIB, in_process, specimen, specimen_for
from support.user_files import put

SMALL = {"peak_rss": "10 MiB"}
MEMORY = {"kind": "memory", "args": "load=/opt/model.bin verify say=READY serve", "limits": SMALL}
COLD = MEMORY | {"kind": "startup", "runs": 2, "limits": {"startup_p95": "20 s"}}
FAULT = {
    "kind": "fault",
    "file": "/opt/current",
    "args": "map=/opt/current say=READY serve sum",
    "requests": "requests.txt",
}


def make_root(folder, target="local"):
    root = folder / "root"
    put(root, {"opt/model.bin": "\1" * 64 * KIB, "etc/motd": "hello\n"})
    (root / "opt/current").symlink_to("/opt/model.bin")
    (root / "usr/bin").mkdir(parents=True)
    (root / "bin").symlink_to("usr/bin")
    shutil.copy(specimen_for(target), root / "usr/bin/app")
    return root


def run(bench, *scenarios, **subject):
    return bench.run(*scenarios, **{"root": "root", "binary": "/bin/app"} | subject)


@pytest.fixture
def root(bench):
    return make_root(bench.folder)


def test_it_sees_its_root_and_its_files_and_the_record_names_the_root(bench, root):
    sees = MEMORY | {"args": "load=/opt/model.bin load=model.bin load=/etc/motd say=READY serve"}
    blind = MEMORY | {"args": f"load={bench.folder}/model.bin say=READY serve"}
    result = run(bench, sees, blind)
    assert [each["verdict"] for each in result.record["scenarios"]] == ["pass", "fail"]
    names = [file["name"] for file in result.record["subject"]["files"]]
    assert names == ["/bin/app", "model.bin", "/"]


def test_a_binary_on_the_host_runs_in_the_root(bench, root):
    shutil.copy(specimen(), bench.folder / "mine")
    assert run(bench, MEMORY, binary="mine").code == 0
    assert run(bench, MEMORY, binary="root/usr/bin/app").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_faults_reach_a_file_in_the_root_and_leave_it_whole(bench, target):
    root = make_root(bench.folder, target)
    scenarios = [
        FAULT | {"fault": "truncated-after-ready", "expect": "crashes"},
        FAULT | {"fault": "corrupted", "expect": "corrupts"},
        FAULT | {"fault": "truncated-after-ready", "args": "load=/opt/current say=READY serve sum"},
        FAULT | {"fault": "corrupted", "file": "/etc/motd"},
        {"kind": "fault", "fault": "tmpfs-full", "folder": "/opt", "expect": "crashes"}
        | {"args": "load=/opt/model.bin verify pool=/opt/pool say=READY serve"},
        COLD,
        FAULT | {"fault": "read-error", "expect": "crashes"},
    ]
    result = run(bench, *scenarios, target=target)
    verdicts = [each["verdict"] for each in result.record["scenarios"]]
    last = "skipped" if target == "local" else "pass"
    assert verdicts == ["pass", "pass", "pass", "skipped", "pass", "pass", last], result.output
    assert "/opt/model.bin" in str(result["s1"]["details"])
    assert (root / "opt/model.bin").read_bytes() == b"\1" * 64 * KIB


@pytest.mark.needs("qemu")
def test_a_guest_is_sent_none_of_it(bench, monkeypatch):
    make_root(bench.folder, "qemu-a7")
    monkeypatch.setattr(Probe, "place", lambda *_: pytest.fail("it was sent"))
    assert run(bench, MEMORY, target="qemu-a7", files=None).code == 0


def test_what_it_keeps_in_shared_memory_counts_and_does_not_stay(bench, root):
    args = f"file=/dev/shm/{bench.folder.name} write={20 * MIB} say=READY serve"
    result = run(bench, MEMORY | {"args": args})
    assert result.value("peak_rss") > 20 * MIB
    assert not Path("/dev/shm", bench.folder.name).exists()


def test_a_target_with_no_namespaces_skips_before_anything_is_sent(bench, root, monkeypatch):
    describe = Probe.describe
    monkeypatch.setattr(Probe, "describe", lambda probe: describe(probe) | {"mounts": "0"})
    monkeypatch.setattr(Probe, "place", lambda *_: pytest.fail("it was sent"))
    result = run(bench, MEMORY)
    assert (result.code, "allow user namespaces" in result.scenario["reason"]) == (4, True)
    code, output = in_process("exec", "--target", "local", "--root", root, "--", "/bin/app")
    assert (code, "allow user namespaces" in output) == (3, True)


def script(root, name, text):
    put(root, {name: text})
    (root / name).chmod(0o755)


@pytest.mark.parametrize(
    ("binary", "cause"),
    [
        ("/bin/ls", "the root lacks /usr/bin/ls"),
        ("/opt", "has a folder at /opt"),
        ("/etc/motd", "neither a whole ELF program"),
        ("/loop", "links that loop at /loop"),
        ("/absolute", "the root lacks /usr/bin/sh"),
        ("/climbing", "the root lacks /usr/bin/sh"),
        ("/proc/self/exe", "the root lacks /proc/self/exe"),
        ("/fifo", "the root lacks /fifo"),
        ("/wrapper", "lacks /usr/bin/sh, to which /bin/sh leads, which is the interpreter"),
        ("/by-env", "lacks python3, the interpreter"),
        ("/own-interpreter", "are all scripts"),
        ("/arm", "another architecture"),
        ("/arm-script", "another architecture"),
        ("/dynamic", "which is the loader of /dynamic"),
        ("/plain", "is not executable"),
        ("bin/app", "a path inside the root begins with /"),
    ],
)
def test_a_program_that_cannot_start_in_the_root_is_refused(root, binary, cause):
    links = {"loop": "loop", "absolute": "/bin/sh", "climbing": "../" * 30 + "bin/sh"}
    for name, target in (links | {"usr/bin/env": "app"}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "fifo")
    script(root, "wrapper", "#!/bin/sh\n")
    script(root, "by-env", "#!/usr/bin/env python3\n")
    script(root, "own-interpreter", "#!/own-interpreter\n")
    script(root, "arm-script", "#!/arm\n")
    shutil.copy(specimen("armv7"), root / "arm")
    shutil.copy("/bin/sh", root / "dynamic")
    shutil.copyfile(specimen(), root / "plain")
    code, output = in_process("exec", "--target", "local", "--root", root, "--", binary)
    assert (code, cause in output) == (2, True), output


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        ({"root": "nowhere"}, "no such folder"),
        ({"root": {"armv7": "root"}}, f"none is given for {HOST_ARCH}"),
        ({"libraries": "root"}, "leave out `libraries`"),
        ({"setup": "true"}, "lacks /bin/sh, in which `setup`"),
    ],
)
def test_settings_that_do_not_fit_the_root_are_refused(bench, root, subject, cause):
    result = run(bench, MEMORY, **subject)
    assert (result.code, cause in result.output) == (2, True), result.output


@pytest.mark.parametrize("through", ["", "/../../../../..", "/proc/1/root"])
def test_no_link_leads_a_fault_out_of_the_root(bench, root, through):
    (root / "out").symlink_to(f"{through}{bench.folder}/model.bin")
    result = run(bench, FAULT | {"fault": "truncated-before-start", "file": "/out"})
    assert (result.code, "the root lacks" in result.output) == (2, True), result.output
    assert (bench.folder / "model.bin").stat().st_size == 64 * KIB


def test_a_link_in_place_of_a_mount_point_is_not_followed(bench, root):
    outside = bench.folder / "outside"
    outside.mkdir()
    for name in ("tmp", "run", "dev", "proc"):
        (root / name).symlink_to(outside)
    args = "create=/tmp/a create=/run/b open=/proc/self/exe say=READY serve"
    assert run(bench, MEMORY | {"args": args}).code == 0
    assert not list(outside.iterdir())


@pytest.mark.needs("apt")
def test_a_library_that_the_root_lacks_is_named(bench, root):
    listing = subprocess.check_output(["ldd", "/bin/sh"], text=True).split()
    (loader,) = (Path(word) for word in listing if "/ld-" in word)
    (root / loader.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
    shutil.copy(loader, root / loader.relative_to("/"))
    shutil.copy("/bin/sh", root / "bin")
    code, output = in_process("exec", "--target", "local", "--root", root, "--", "/bin/sh")
    assert (code, "libc.so.6" in output, "add to the root" in output) == (2, True, True), output
