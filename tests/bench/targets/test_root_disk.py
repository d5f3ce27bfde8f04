"""A root as a disk for a guest."""

import os
import re

import pytest

from hilbench._probe.roots import Root
from hilbench._targets import root_disk
from hilbench_base.processes import tool_output
from hilbench_images.root_tree import RootTree
from support.user_files import put

pytestmark = [pytest.mark.needs("apt"), pytest.mark.slow]


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))
    put(tmp_path, {"root/a": "1", "root/z/last": "2"})
    (tmp_path / "root/z/twin").hardlink_to(tmp_path / "root/a")
    return tmp_path / "root"


def test_all_of_it_belongs_to_root_whoever_makes_it(tree, monkeypatch):
    make_disk = root_disk.make_disk

    def as_a_user(path, size, content):
        for each in content.rglob("*"):
            os.lchown(each, os.getuid() or 1000, os.getgid() or 1000)
        make_disk(path, size, content)

    monkeypatch.setattr(root_disk, "make_disk", as_a_user)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    disk = root_disk.root_disk(Root(RootTree(tree)))
    for folder in ("/", "/tree", "/tree/z"):
        listing = tool_output("debugfs", "e2fsprogs", ["-R", f"ls -p {folder}", str(disk)])
        assert set(re.findall(r"^/\d+/\d+/(\d+/\d+)/", listing, re.MULTILINE)) == {"0/0"}


def test_it_is_made_once_and_only_the_latest_are_kept(tree, monkeypatch):
    monkeypatch.setattr(root_disk, "_MOST_KEPT", 1)
    disks = []
    for content in ("1", "2", "3"):
        put(tree, {"changing": content})
        disks.append(root_disk.root_disk(Root(RootTree(tree))))
    assert [disk.exists() for disk in disks] == [False, True, True]
    monkeypatch.setattr(root_disk, "make_disk", lambda *_: pytest.fail("it was made again"))
    assert root_disk.root_disk(Root(RootTree(tree))) == disks[-1]
