"""`hilbench report` draws a run's reports again, and replaces none that a manifest lists."""

import json

import pytest

from hilbench._results.report_files import is_our_report, write_report
from hilbench_base.errors import UsageError
from support import made_up


@pytest.mark.parametrize(
    "name", ["report.html", "junit.xml", "summary.md", "measurements.csv", "result.txt"]
)
def test_the_record_alone_gives_the_same_bytes_again(cli, real_run, tmp_path, name):
    alone = (real_run / "record.json").rename(tmp_path / "record.json")
    assert cli("report", alone, "--out", tmp_path / name)[0] == 0
    assert (tmp_path / name).read_bytes() == (real_run / name).read_bytes()


def test_a_report_cannot_replace_a_sealed_one(cli, real_run, tmp_path):
    other = made_up.saved(made_up.record(made_up.fault()), tmp_path / "other")
    assert cli("report", other, "--out", real_run / "report.html")[0] == 2
    assert "choose from .csv" in cli("report", real_run, "--out", tmp_path / "report.docx")[1]
    assert cli("verify", real_run)[0] == 0


@pytest.mark.parametrize("name", ["summary.md", "measurements.csv", "junit.xml"])
def test_a_report_is_ours_whichever_release_wrote_it(real_run, old, name):
    assert is_our_report(real_run / name)
    assert is_our_report(old / "with-baseline" / name)


@pytest.mark.parametrize("name", ["bencher.json", "summary.md"])
def test_our_file_is_replaced_and_a_users_is_not(cli, real_run, tmp_path, name):
    assert cli("report", real_run, "--out", tmp_path / name)[0] == 0
    moved = (tmp_path / name).rename(tmp_path / f"moved-{name}")
    moved.write_bytes(moved.read_bytes() + b"\n")
    assert cli("report", real_run, "--out", moved)[0] == 0
    users = json.dumps({"mine": {"latency": {"value": 1}}}, indent=1)
    (tmp_path / f"my-{name}").write_text(users)
    assert cli("report", real_run, "--out", tmp_path / f"my-{name}")[0] == 2
    assert (tmp_path / f"my-{name}").read_text() == users


def test_folded_stacks_are_replaced_only_as_the_bench_left_them(tmp_path):
    ours, users = tmp_path / "ours.folded", tmp_path / "users.folded"
    write_report(ours, b"app;main 1\n")
    write_report(ours, b"app;main 2\n")
    users.write_bytes(ours.read_bytes())
    ours.write_bytes(b"app;main;edited 2\n")
    for path in (ours, users):
        with pytest.raises(UsageError, match="move it"):
            write_report(path, b"app;main 3\n")
        assert path.read_bytes().endswith(b" 2\n")
