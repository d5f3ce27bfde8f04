"""`hilbench report` draws a run's reports again, and replaces none that a manifest lists."""

import pytest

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
