"""Commands that write where a user tells them to."""

import json
import shutil

import pytest

from hilbench._reports import formats
from hilbench_base.errors import UsageError
from hilbench_toolchain import clinc150
from support import made_up
from support.user_files import assert_refused, put, state_of


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def records(tmp_path):
    paths = [tmp_path / "one.json", tmp_path / "two.json"]
    for path, scenario in zip(paths, (made_up.fault(), made_up.memory(1 << 20)), strict=True):
        shutil.move(made_up.saved(made_up.record(scenario), tmp_path / "run") / "record.json", path)
        shutil.rmtree(tmp_path / "run")
    return paths


# Folded stacks are known only by their hash, so a copy of them counts as a user's.
@pytest.mark.parametrize("suffix", sorted(formats().keys() - {".folded"}))
def test_a_report_replaces_our_own_and_nothing_else(cli, records, tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    out.write_text("# Notes on hilbench\n")
    assert_refused(cli, "report", records[0], "--out", out, naming=out, leaving=tmp_path)
    out.write_text("")  # as mktemp leaves it
    assert cli("report", *records, "--out", out)[0] == 0
    copy = shutil.copy(out, tmp_path / f"copy{suffix}")  # of which the cache knows nothing
    code, output = cli("report", records[0], "--out", copy)
    assert code == 0, output
    assert copy.read_bytes() != out.read_bytes()


def test_a_report_that_was_edited_or_is_a_link_is_kept(cli, records, tmp_path):
    out, link = tmp_path / "out.md", tmp_path / "link.md"
    for record in records:
        assert cli("report", record, "--out", out)[0] == 0
    link.symlink_to(out)
    assert_refused(cli, "report", records[0], "--out", link, naming=link, leaving=tmp_path)
    out.write_text(out.read_text() + "Waived by the customer.\n")
    assert_refused(cli, "report", records[0], "--out", out, naming=out, leaving=tmp_path)


def test_init_keeps_a_link_to_nothing(cli, tmp_path):
    (out := tmp_path / "suite.yaml").symlink_to("elsewhere.yaml")
    assert_refused(cli, "init", "/bin/true", "--out", out, naming=out, leaving=tmp_path)


def test_examples_are_copied_whole_or_not_at_all(cli, tmp_path):
    put(tmp_path, {"scenarios": "a file"})
    assert_refused(cli, "examples", tmp_path, naming=tmp_path / "scenarios", leaving=tmp_path)
    (tmp_path / "scenarios").unlink()
    assert [cli("examples", tmp_path)[0] for _ in range(2)] == [0, 0]


def test_a_public_data_set_does_not_replace_a_users_own(tmp_path, monkeypatch):
    splits = {name: [["hello", "greet"]] for name in ("train", "val", "test", "oos_test")}
    put(tmp_path, {"public.json": json.dumps(splits), "mine/test.jsonl": "mine"})
    monkeypatch.setattr(clinc150, "fetch", lambda file: tmp_path / "public.json")
    with pytest.raises(UsageError, match=r"test\.jsonl: exists"):
        clinc150.write_clinc150(tmp_path / "mine")
    assert state_of(tmp_path / "mine") == {"test.jsonl": b"mine"}
    assert clinc150.write_clinc150(tmp_path / "new") == clinc150.write_clinc150(tmp_path / "new")
