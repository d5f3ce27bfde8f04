"""A root on a board: it is sent once, unpacked once for a run, and leaves only the cache."""

import contextlib
import logging
import os
import random
import shlex
import shutil

import pytest

from hilbench._probe.client import Probe
from hilbench._probe.roots import Root
from hilbench._results.record_files import read_record
from hilbench._subject.payload import Payload
from hilbench._targets import find_target
from hilbench_images.image import build_image
from hilbench_images.recipe import shipped_recipe
from hilbench_images.root_tree import RootTree
from support.bench import KIB, MIB, in_process, specimen
from support.stand_ins import OWN_NAMESPACES, console
from support.user_files import put

MEMORY = {"kind": "memory", "args": "load=/model verify say=READY", "limits": {"peak_rss": "9 MiB"}}
CORRUPTED = {
    "kind": "fault",
    "fault": "corrupted",
    "file": "/model",
    "args": "load=/model verify say=READY serve sum",
    "requests": "requests.txt",
    "expect": ["refuses", "stops", "crashes"],
}
STARTUP = {"kind": "startup", "args": "say=READY", "runs": 2, "limits": {"startup_p95": "20 s"}}
ANSWERS = {
    "kind": "accuracy",
    "dataset": "cases.csv",
    "args": "say=READY serve echo",
    "limits": {"accuracy": "100 %"},
}

# It stands for QEMU, and becomes a shell on the UART's socket.
FAKE_QEMU = f"""#!/bin/bash
[[ $* =~ id=uart,fd=([0-9]+) ]] || exit 0
exec {shlex.join(OWN_NAMESPACES)} sh -i <&"${{BASH_REMATCH[1]}}" >&0 2>&0
"""


@pytest.fixture
def sent(monkeypatch):
    """The size of each upload."""
    sizes = []
    upload = Probe._upload

    def counting(probe, source, *rest):
        sizes.append(source.stat().st_size)
        upload(probe, source, *rest)

    monkeypatch.setattr(Probe, "_upload", counting)
    return sizes


def make_root(lab, program):
    root = lab.folder / "root"
    put(root, {"model": "\1" * 64 * KIB})
    shutil.copy(program, root / "app")
    (root / "large").write_bytes(random.Random(0).randbytes(2 * MIB))
    return root


def run(lab, *scenarios):
    suite = lab.bench.write(*scenarios, root="root", binary="/app", files=None)
    options = ["--target", "board", "--lab", lab.path, "--out", lab.folder / "out"]
    code, output = in_process("run", suite, *options)
    assert code == 0, output


@pytest.mark.needs("server")
def test_only_what_has_changed_is_sent_again(lab, sent):
    root = make_root(lab, specimen())
    with console("exec sh -i") as device:
        lab.on_host(serial=device)
        run(lab, CORRUPTED, MEMORY)
        assert sum(sent) > 2 * MIB
        assert lab.leftovers() == []
        sent.clear()
        run(lab, MEMORY)
        assert sent == []
        put(root, {"new": "file"})
        run(lab, MEMORY)
        assert 0 < sum(sent) < MIB


@pytest.mark.needs("server")
def test_with_no_cache_it_is_sent_once_a_run_and_a_dead_probes_copy_goes(lab, sent):
    make_root(lab, specimen())
    put(lab.workdir, {"hilbench-root-1/left": ""})
    with console("exec sh -i") as device:
        lab.on_host(serial=device, cache="off")
        run(lab, MEMORY, CORRUPTED, MEMORY)
    assert sent.count(2 * MIB) == 1
    assert list(lab.workdir.iterdir()) == []


@pytest.mark.needs("qemu")
def test_four_kinds_on_an_soc_model_with_the_root_on_its_card(lab, sent, caplog):
    make_root(lab, specimen("armv7"))
    lab.write(board={"qemu": {"machine": "mcimx6ul-evk"}})
    (lab.folder / "cases.csv").write_text("input,expected\n你好 $(x) `y`,你好 $(x) `y`\n")
    run(lab, CORRUPTED, MEMORY, STARTUP, ANSWERS)
    assert 2 * MIB not in sent
    assert 64 * KIB in sent  # the file that the fault had spoilt
    assert caplog.text.count("booting") == 1
    assert "UART" not in caplog.text
    target = read_record(lab.folder / "out/record.json").target
    assert (target.emulated, target.provenance["transport"]) == (True, "serial")
    assert "i.MX6" in target.model


@pytest.mark.needs("qemu")
def test_a_virt_machine_has_it_on_a_disk_and_takes_files_through_its_ram(lab, caplog):
    caplog.set_level(logging.INFO, "hilbench")
    root = Root(RootTree(make_root(lab, specimen("armv7"))))
    image = build_image(shipped_recipe("armv7"), {})
    files = {"kernel": str(image.kernel), "initrd": str(image.initramfs)}
    lab.write(board={"qemu": {"machine": "virt,highmem=off"} | files})
    with contextlib.closing(find_target("board", lab.path)) as target:
        target.expect_root(root)
        for _ in range(2):
            with target.session(lab.folder) as probe:
                assert root.is_on(probe)
                Payload(lab.folder / "root/large").deploy(probe, "subject")
    assert "UART" not in caplog.text


@pytest.mark.needs("server")
def test_a_machine_that_does_not_see_the_disk_is_sent_the_root(lab, sent, caplog, monkeypatch):
    make_root(lab, specimen())
    put(lab.folder, {"qemu-system-arm": FAKE_QEMU, "kernel": ""})
    (lab.folder / "qemu-system-arm").chmod(0o755)
    monkeypatch.setenv("PATH", str(lab.folder), prepend=os.pathsep)
    lab.on_host(qemu={"machine": "virt", "kernel": "kernel"})
    run(lab, MEMORY)
    assert caplog.text.count("booting") == 2
    assert "does not see the root's disk" in caplog.text
    assert "files go through the machine's UART" in caplog.text
    assert 2 * MIB in sent
