"""The probe's copy of a root: after a deployment it is the user's tree, whatever a run did."""

import contextlib
import mmap
import os
import random
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from hilbench._probe.client import Probe
from hilbench._probe.link import Link
from hilbench._probe.program import probe_program
from hilbench._probe.roots import Root
from hilbench._probe.script import Script
from hilbench._targets.local import LocalTarget
from hilbench_images.root_tree import RootTree
from support.bench import HOST_ARCH, KIB, MIB, specimen
from support.user_files import put

NOBODY = 65534


@pytest.fixture
def tree(tmp_path):
    folder = tmp_path / "root"
    names = ["etc/a", "etc/deep/b", "opt/模型 1", os.fsdecode(b"opt/\xff\n"), "tmp/seed"]
    put(folder, dict.fromkeys(names, "1234") | {"empty": ""})
    shutil.copy(specimen(), folder / "app")
    (folder / "etc/twin").hardlink_to(folder / "etc/a")
    (folder / "link").symlink_to("/etc/")
    for name in names:
        os.utime(folder / name, (1000, 1000))
    return folder


@contextlib.contextmanager
def deployed(tree, workdir):
    """The probe, the root, and the folder on this host that holds its copy."""
    root = Root(RootTree(tree))
    with LocalTarget().connect(workdir) as probe:
        copy = Path(probe.open_workdir([str(workdir)]), root.folder, "tree")
        root.deploy(probe)
        yield probe, root, copy


def run_in(probe, root, *args):
    script = Script(".", 30)
    root.enter(script)
    script.spawn(["/app", *args], {})
    script.await_exit()
    trace = probe.run(script)
    assert not trace.error
    assert not trace.skip_reason
    return trace.exit_code


def rewrite_and_keep_the_time(copy):
    path, entered = copy / "etc/deep/b", copy.with_name("entered").stat().st_ctime_ns
    while path.stat().st_ctime_ns <= entered:
        path.write_text("4321")
        os.utime(path, (1000, 1000))


def put_a_link_for_a_folder(copy):
    shutil.rmtree(copy / "etc")
    (copy / "etc").symlink_to(copy.parents[2] / "outside")


CHANGES = [
    rewrite_and_keep_the_time,
    put_a_link_for_a_folder,
    lambda copy: (copy / "etc/twin").write_text("both"),
    lambda copy: (copy / "etc/a").unlink(),
    lambda copy: (copy / "etc/deep").rename(copy / "moved"),
    lambda copy: (copy / "etc").chmod(0),
    lambda copy: (copy / "app").chmod(0o600),
    lambda copy: os.mkfifo(copy / "opt/fifo"),
    lambda copy: [(copy / "empty").unlink(), (copy / "empty").mkdir()],
    lambda copy: [(copy / "link").unlink(), (copy / "link").symlink_to("/opt")],
]


def test_each_change_is_undone_and_nothing_else_is_touched(tree, tmp_path):
    put(tmp_path, {"outside/a": "mine"})
    with deployed(tree, tmp_path) as (probe, root, copy):
        for change in CHANGES:
            untouched = (copy / "opt/模型 1").stat()
            assert run_in(probe, root, "load=/link/a") == 0
            change(copy)
            root.deploy(probe)
            (copy / "hilbench").rmdir()
            assert RootTree(copy).key == root.tree.key
            (copy / "hilbench").mkdir()
            assert (copy / "opt/模型 1").stat().st_ctime_ns == untouched.st_ctime_ns
    assert [(path.name, path.read_text()) for path in tmp_path.glob("outside/*")] == [("a", "mine")]


def test_what_a_run_writes_lasts_until_the_next_deployment(tree, tmp_path):
    places = ["/new", "/etc/new", "/tmp/new", "/run/new", "/dev/shm/new"]
    with deployed(tree, tmp_path) as (probe, root, copy):
        assert run_in(probe, root, "remove=/tmp/seed", *(f"create={at}" for at in places)) == 0
        assert run_in(probe, root, *(f"open={at}" for at in places)) == 0
        root.deploy(probe)
        assert [run_in(probe, root, f"open={at}") for at in places] == [1] * len(places)
        assert run_in(probe, root, "load=/tmp/seed") == 0
        scratch = copy.parents[1].name.replace("run", "scratch", 1)
        assert Path("/dev/shm", scratch).exists()
    assert not any(Path(place, scratch).exists() for place in ("/tmp", "/run", "/dev/shm"))
    assert not (tree / "new").exists()


def test_evicting_the_subjects_folder_evicts_its_root(tree, tmp_path):
    with deployed(tree, tmp_path) as (probe, root, copy):
        if probe.workdir_space.in_memory:
            pytest.skip("nothing can be evicted from a tmpfs")
        probe.make_folder("subject")
        script = Script("subject", 30)
        root.enter(script)
        script.evict(["."])
        # A file that is mapped cannot be evicted, so the probe must notice it.
        with (
            (copy / "app").open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as held,
        ):
            held.read()
            assert "/app cannot be evicted" in probe.run(script).skip_reason
        assert not probe.run(script).skip_reason


def test_in_memory_a_write_that_leaves_no_date_is_undone(tree):
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as workdir,
        deployed(tree, Path(workdir)) as (probe, root, copy),
    ):
        (copy / "etc/deep/b").write_text("4321")
        os.utime(copy / "etc/deep/b", (1000, 1000))
        run_in(probe, root)
        root.deploy(probe)
        assert (copy / "etc/deep/b").read_text() == "1234"


@pytest.mark.skipif(os.getuid() != 0, reason="every other test here is then of this")
def test_it_needs_no_privileges(tree):
    root = Root(RootTree(tree))
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory() as workdir, ours, theirs:
        os.chown(workdir, NOBODY, NOBODY)
        program = shutil.copy(probe_program(HOST_ARCH), workdir)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        with (
            subprocess.Popen([program], stdin=theirs, stdout=theirs, **user),
            contextlib.closing(Probe(Link(ours))) as probe,
        ):
            if probe.describe()["mounts"] != "1":
                pytest.skip("this host allows no user namespaces")
            probe.open_workdir([workdir])
            root.deploy(probe)
            assert run_in(probe, root, "remove=/etc/a", "create=/run/new", "spawn") == 0
            root.deploy(probe)
            assert run_in(probe, root, "load=/etc/a") == 0


@pytest.mark.slow
def test_a_change_spoils_only_its_own_pack(tree):
    generator = random.Random(0)
    for number in range(100):
        (tree / f"opt/{number}").write_bytes(generator.randbytes(200 * KIB))
    before = {pack.sha256 for pack in Root(RootTree(tree)).packs}
    (tree / "opt/50").write_bytes(generator.randbytes(200 * KIB))
    changed = [pack for pack in Root(RootTree(tree)).packs if pack.sha256 not in before]
    assert len(changed) == 1
    assert changed[0].size < 10 * MIB
