"""`hilbench compare --out` writes the summary that a run with a baseline would have."""

import pytest

from support import made_up
from support.made_up_changes import held_to, profiled_run
from support.reading import drawn


def saved(record, folder):
    folder.mkdir(parents=True)
    (folder / "record.json").write_text(record.model_dump_json())
    return folder


@pytest.fixture
def runs():
    old, new = (profiled_run({"softmax": time}) for time in (50, 100))
    old.label, new.label = "v1", "v2"
    return old, new


def test_it_is_the_same_summary(cli, tmp_path, runs):
    old, new = (saved(run, tmp_path / run.label) for run in runs)
    code, output = cli("compare", old, new, "--out", tmp_path / "pr.md")
    assert (code, "Build v2, against build v1" in output) == (1, True)
    assert (tmp_path / "pr.md").read_text() == drawn(".md", held_to(*runs))
    assert cli("compare", old, old, "--out", tmp_path / "pr.md")[0] == 0
    assert (tmp_path / "pr.md").read_text().startswith("## ✅ **PASS**")


def test_a_missing_target_does_not_read_as_a_pass(cli, tmp_path):
    for path in ("old/a", "old/b", "new/a"):
        saved(made_up.record(made_up.memory(), target=path[-1]), tmp_path / path)
    assert cli("compare", tmp_path / "old", tmp_path / "new", "--out", tmp_path / "pr.md")[0] == 4
    summary = (tmp_path / "pr.md").read_text()
    assert ("**INCOMPLETE**" in summary.splitlines()[0], "b is not compared" in summary) == (
        True,
    ) * 2


@pytest.mark.parametrize("name", ["README.md", "pr.html"])
def test_it_refuses_a_users_file_and_another_format(cli, tmp_path, runs, name):
    (tmp_path / "README.md").write_text("# Mine")
    old, new = (saved(run, tmp_path / run.label) for run in runs)
    code, output = cli("compare", old, new, "--out", tmp_path / name)
    assert (code, name in output, (tmp_path / "README.md").read_text()) == (2, True, "# Mine")
