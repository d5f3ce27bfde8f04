"""`hilbench cache`: export, import and clean, none of which may touch a user's file."""

import zipfile

import pytest

from hilbench._tools import cache_contents
from hilbench_base.cache import cached, content_key
from hilbench_base.cache_index import files_in
from support.user_files import assert_refused, put, state_of, with_tmpfs

KEY = content_key("x")
PUBLIC = ["data", "debian", "packages"]
PRIVATE = ["bad-disks", "models", "programs", "somebody-elses"]


def entry(area, make=lambda folder: pytest.fail("it should be in the cache")):
    return cached(area, KEY, make) / "content"


def write_bundle(path, members):
    with zipfile.ZipFile(path, "w") as bundle:
        bundle.comment = b"hilbench bundle 1, from version 0.1.0"
        for name, content in members.items():
            bundle.writestr(name, content)
    return path


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))
    for area in (*PUBLIC, *PRIVATE):
        entry(area, lambda folder: (folder / "content").write_text("made"))
    return tmp_path / "cache"


def test_a_bundle_carries_sound_public_downloads_and_nothing_else(
    cli, cache, tmp_path, monkeypatch
):
    put(cache, {f"packages/{KEY}/my-model.bin": "secret", f"debian/{KEY}/content": "rot"})
    for _ in range(2):
        assert cli("cache", "export", tmp_path / "bundle.zip")[0] == 0
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert bundle.namelist() == [f"data/{KEY}/content", f"packages/{KEY}/content"]
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "lab"))
    for _ in range(2):
        assert cli("cache", "import", tmp_path / "bundle.zip")[0] == 0
    assert entry("packages").read_text() == "made"


def test_export_replaces_no_other_file(cli, cache, tmp_path):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as photos:
        photos.writestr("a.jpg", "mine")
    put(tmp_path, {"notes.txt": "mine"})
    write_bundle(tmp_path / "added-to.zip", {"README": "mine"})
    for name in ("photos.zip", "notes.txt", "added-to.zip"):
        assert_refused(cli, "cache", "export", tmp_path / name, naming=name, leaving=tmp_path)


@pytest.mark.parametrize(
    "mine", [f"photos/{KEY}/a.jpg", f"photos/{KEY}.draft/a.jpg", f"photos/{KEY}.lock", "photos"]
)
def test_import_touches_nothing_if_a_users_file_is_in_its_way(cli, cache, tmp_path, mine):
    put(cache, {mine: "mine"})
    bundle = write_bundle(
        tmp_path / "bundle.zip", {f"new/{KEY}/content": "x", f"photos/{KEY}/a.jpg": "x"}
    )
    assert_refused(cli, "cache", "import", bundle, naming=cache / "photos", leaving=cache)


def test_import_takes_any_area_and_no_path_outside_one(cli, cache, tmp_path):
    put(cache, {f"programs/{KEY}/content": "rot"})
    bundle = write_bundle(tmp_path / "old.zip", {f"programs/{KEY}/content": "sound"})
    assert cli("cache", "import", bundle)[0] == 0
    assert entry("programs").read_text() == "sound"
    bundle = write_bundle(tmp_path / "bad.zip", {"../outside": "x"})
    assert_refused(cli, "cache", "import", bundle, naming="no place in the cache", leaving=tmp_path)


def test_import_into_a_full_cache_is_a_bench_error(tmp_path):
    bundle = write_bundle(tmp_path / "bundle.zip", {f"data/{KEY}/content": bytes(1 << 20)})
    small = tmp_path / "small"
    small.mkdir()
    code, output = with_tmpfs(
        small, "size=64k", "hilbench", "cache", "import", bundle, HILBENCH_CACHE=str(small)
    )
    assert (code, "cannot use the cache" in output) == (3, True), output


def test_clean_keeps_downloads_unless_told_otherwise(cli, cache):
    other = content_key("from before entries had an index")
    names = [f"images/{other}/kernel", f"images/{other}.lock", f"images/{other}.draft/kernel"]
    put(cache, dict.fromkeys(names, ""))
    assert "packages" in cli("cache", "list")[1]
    cli("cache", "clean")
    assert {path.parts[-3] for path in cache.glob("*/*/*")} == {*PUBLIC, "models", "somebody-elses"}
    cli("cache", "clean", "--all")
    assert not list(cache.glob("*/*/*"))


def test_clean_leaves_a_users_files_whatever_their_names(cli, cache):
    other = content_key("mine")
    names = ["notes.txt", "zig/o/mine", f"models/{other}/model.pcla", f"images/{other}.draft/a.jpg"]
    names += [f"data/{other}/a.csv", f"photos/{other}/a.jpg", f"programs/{KEY}/added.txt"]
    put(cache, dict.fromkeys(names, "mine"))
    put(cache, {f"data/{other}.lock": "", f"photos/{other}.lock": ""})
    code, output = cli("cache", "clean", "--all")
    assert (code, "added.txt" in output) == (0, True)
    assert {name for name, content in state_of(cache).items() if content == b"mine"} == set(names)
    assert not (cache / "packages" / KEY).exists()


def test_list_passes_over_a_file_that_vanishes_meanwhile(cli, cache, monkeypatch):
    listed = cli("cache", "list")
    monkeypatch.setattr(cache_contents, "files_in", lambda folder: ["gone", *files_in(folder)])
    assert cli("cache", "list") == listed
