"""Fetching files: what is left out, and that nothing is written outside the destination."""

import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe.client import Probe
from hilbench._probe.files import FileEntry, save_entries
from hilbench._probe.link import Link
from hilbench._probe.script import Script
from hilbench._subject.fetching import NoSuchFile, NotFetched, add_fetch, take_fetched
from support.bench import MIB, running_probe


def fetch(folder, path):
    script = Script(str(folder), 30)
    add_fetch(script, path)
    with running_probe() as (stream, _):
        return take_fetched(Probe(Link(stream)).run(script))


@pytest.mark.parametrize("size", [0, 1, 32 << 10, MIB + 1])
def test_a_file_comes_back_whole(tmp_path, size):
    content = random.Random(size).randbytes(size)
    (tmp_path / "file").write_bytes(content)
    assert fetch(tmp_path, "file").content == content


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "link").symlink_to(tmp_path)
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1 << 40)
    refusals = {
        "fifo": "is a FIFO",
        "link/": "is a symbolic link",
        "link/huge": "behind a symbolic link",
        "/dev/null": "is a device",
        "huge": "past the limit of 256 MiB",
        "../x": "may not hold",
    }
    for path, message in refusals.items():
        with pytest.raises(NotFetched, match=message):
            fetch(tmp_path, path)
    with pytest.raises(NoSuchFile, match="does not exist"):
        fetch(tmp_path, "no/such")


def test_a_folder_is_saved_without_what_is_odd_or_too_deep(tmp_path):
    source = tmp_path / "source"
    (source / "/".join("d" * 40)).mkdir(parents=True)
    (source / "d/café").write_text("kept")
    for name in (b"new\nline", b"\xff"):
        (source / os.fsdecode(name)).write_text("odd")
    (source / "up").symlink_to("..")
    left_out = fetch(tmp_path, "source").save(tmp_path / "copy")
    assert [path.name for path in (tmp_path / "copy").iterdir()] == ["d"]
    assert (tmp_path / "copy/d/café").read_text() == "kept"
    assert len(left_out) == 4
    assert any("32 folders deep" in why for why in left_out)


@pytest.mark.slow
def test_a_folder_of_too_many_files_says_so(tmp_path):
    for number in range(10_005):
        (tmp_path / str(number)).touch()
    entries = fetch(tmp_path, ".").entries
    assert (len(entries), "10,000 files" in entries[-1].problem) == (10_002, True)


@given(st.lists(st.sampled_from([b"..", b".", b"", b"a", b"link", b"\0", b"\xff"]), min_size=2))
def test_no_name_from_the_target_leads_out_of_the_destination(tmp_path_factory, parts):
    folder = tmp_path_factory.mktemp("save")
    destination = folder / "in"
    destination.mkdir()
    (destination / "link").symlink_to(folder)
    entry = FileEntry("out", b"/".join(parts), "file", 1, "", b"x", is_old=False, problem="")
    save_entries([entry], destination)
    assert list(folder.iterdir()) == [destination]
