"""A damaged entry is made again, and a full cache is the bench's trouble."""

import os
import subprocess

import pytest

from hilbench_base import cache_index
from hilbench_base.cache import cached
from support.bench import MIB
from support.user_files import put

SPARSE_SIZE = 4096 * MIB


def write_at(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def change_unseen(path, offset):
    """Neither its size nor its date tells."""
    status = path.stat()
    write_at(path, offset, b"!")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


class Maker:
    """Makes an entry with a small program and a large sparse disk, and counts its calls."""

    def __init__(self):
        self.calls = 0

    def __call__(self, folder):
        self.calls += 1
        put(folder, {"program": "sound", "disk": "start"})
        (folder / "program").chmod(0o755)
        os.truncate(folder / "disk", SPARSE_SIZE)
        os.utime(folder / "disk", (0, 0))


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))
    return Maker()


DAMAGE = {
    "missing": lambda entry: (entry / "program").unlink(),
    "truncated": lambda entry: os.truncate(entry / "disk", SPARSE_SIZE - 1),
    "changed": lambda entry: change_unseen(entry / "program", 0),
    "changed in a hole": lambda entry: write_at(entry / "disk", 1000 * MIB, b"!"),
    "not executable": lambda entry: (entry / "program").chmod(0o644),
    "emptied": lambda entry: [path.unlink() for path in entry.iterdir()],
    "all truncated": lambda entry: [os.truncate(path, 3) for path in entry.iterdir()],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again_once(make, damage):
    DAMAGE[damage](cached("area", "key", make))
    for _ in range(2):
        entry = cached("area", "key", make)
        assert ((entry / "program").read_text(), make.calls) == ("sound", 2)
    assert sorted(path.name for path in entry.parent.iterdir()) == ["key", "key.lock"]


def test_a_copied_cache_is_used_and_its_large_files_are_hashed_once(make, tmp_path, monkeypatch):
    cached("area", "key", make)
    subprocess.run(["cp", "-r", tmp_path / "cache", tmp_path / "copy"], check=True)
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "copy"))
    hashed = []
    digest = cache_index._sparse_digest

    def noting_digest(path):
        hashed.append(path.name)
        return digest(path)

    monkeypatch.setattr(cache_index, "_sparse_digest", noting_digest)
    for _ in range(3):
        cached("area", "key", make)
    assert (make.calls, hashed.count("disk")) == (1, 1)


def test_making_an_entry_again_loses_no_file_that_a_user_put_in_it(make):
    entry = cached("area", "key", make)
    put(entry, {"notes.txt": "mine", "program": "rot"})
    assert (cached("area", "key", make) / "program").read_text() == "sound"
    assert [path.read_text() for path in entry.parent.glob("*/notes.txt")] == ["mine"]
