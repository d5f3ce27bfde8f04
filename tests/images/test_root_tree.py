"""A folder that stands for a file system: its links, its identity and its limits."""

import os
import random
import shutil

import pytest

from hilbench_base.errors import BenchError, UsageError
from hilbench_images import root_tree
from hilbench_images.root_tree import RootTree, resolve_in
from support.user_files import put


@pytest.mark.parametrize("seed", range(20))
def test_a_path_never_leaves_the_root_and_ends_at_no_link(tmp_path, seed):
    generator = random.Random(seed)

    def any_path():
        parts = generator.choices(["a", "b", "c", "d", "..", "..", ".", ""], k=4)
        return "/".join(parts) or "."

    put(tmp_path, {"a/a": "", "a/b/a": ""})
    for name in ("b", "c", "a/c", "a/b/d"):
        (tmp_path / name).symlink_to(any_path())
    tree = RootTree(tmp_path)
    for path in (any_path() for _ in range(50)):
        found = resolve_in(tmp_path, path)
        if found is None:
            assert tree.resolve(path) is None
        else:
            assert found.is_relative_to(tmp_path)
            assert found == found.resolve() == tmp_path / tree.resolve(path)


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        (lambda top: os.utime(top / "etc/a", (1, 1)), True),
        (lambda top: put(top, {"dev/null": "", ".hilbench-debian.json": ""}), True),
        (lambda top: os.mkfifo(top / "fifo"), True),
        (lambda top: (top / "etc/a").write_text("b"), False),
        (lambda top: (top / "etc/a").chmod(0o755), False),
        (lambda top: (top / "etc/a").rename(top / "etc/b"), False),
        (lambda top: (top / "link").symlink_to("etc"), False),
        (lambda top: (top / "folder").mkdir(), False),
    ],
)
def test_its_hash_is_of_all_that_the_subject_gets_but_the_times(tmp_path, change, is_same):
    put(tmp_path, {"one/etc/a": "a"})
    change(shutil.copytree(tmp_path / "one", tmp_path / "two"))
    assert (RootTree(tmp_path / "one").sha256 == RootTree(tmp_path / "two").sha256) == is_same


def test_a_link_that_leads_out_through_proc_is_left_out(tmp_path):
    kept = {"mtab": "/proc/self/mounts", "log": "/dev/fd/2", "init": "proc/1"}
    out = {"a": "/proc/1/root/../../../etc", "b": "init/cwd", "c": "b/x", "d": "/dev/fd/3/.."}
    for name, target in (kept | out).items():
        (tmp_path / name).symlink_to(target)
    assert {path for path, each in RootTree(tmp_path).entries.items() if each.is_link} == set(kept)


def test_a_file_that_changes_during_the_run_is_not_sent(tmp_path):
    put(tmp_path, {"a": "1"})
    tree = RootTree(tmp_path)
    put(tmp_path, {"a": "2"})
    with pytest.raises(BenchError, match="has changed since the run began"):
        tree.copy(tree.entries["a"], lambda _: None)


def test_its_limits(tmp_path, monkeypatch):
    put(tmp_path, {"large/a": "", "many/a": "", "many/b": "", "taken/hilbench/a": ""})
    os.truncate(tmp_path / "large/a", root_tree.LARGEST + 1)
    monkeypatch.setattr(root_tree, "MOST_ENTRIES", 1)
    for name, cause in {"large": "limit of 4", "many": "limit of 1 ", "taken": "rename it"}.items():
        with pytest.raises(UsageError, match=cause):
            RootTree(tmp_path / name)
