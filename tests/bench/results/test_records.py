import json

import jsonschema
import pytest

from hilbench._reports import Format, formats
from support import made_up


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged (not valid JSON"),
        (lambda text: "", "damaged (not valid JSON"),
        (lambda text: "[" * 100_000, "damaged (not valid JSON"),
        (lambda text: "[]", "no format number"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "format 2, newer than"),
        (
            lambda text: text.replace('"unit": "bytes"', '"unit": "furlongs"'),
            "measurements.peak_rss.unit",
        ),
        (lambda text: text.replace('"limit": 1024', '"limit": NaN'), "damaged (not valid JSON"),
    ],
)
def test_a_damaged_or_newer_record_gets_one_message(cli, real_run, tmp_path, damage, message):
    path = real_run / "record.json"
    path.write_text(damage(path.read_text()))
    for command in (
        ("report", real_run, "--out", tmp_path / "new.html"),
        ("compare", real_run, real_run),
    ):
        code, output = cli(*command)
        assert (code, str(path) in output, message in output) == (2, True, True), output
    assert not (tmp_path / "new.html").exists()


def test_no_report_says_pass_above_a_failure(cli, real_run, tmp_path):
    path = real_run / "record.json"
    path.write_text(path.read_text().replace('"verdict": "fail"', '"verdict": "pass"', 1))
    code, output = cli("report", real_run, "--out", tmp_path / "new.html")
    assert (code, "its scenarios give fail" in output) == (2, True)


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


def test_an_earlier_run_still_verifies_after_it_is_moved_aside(cli, real_run):
    for _ in range(2):
        made_up.saved(made_up.record(made_up.fault()), real_run)
    code, output = cli("verify", real_run / "earlier")
    assert (code, output.count(": verified")) == (0, 2)


def test_a_report_that_cannot_be_drawn_leaves_the_verdict_and_the_rest(cli, bench, monkeypatch):
    monkeypatch.setitem(formats(), ".html", Format("report.html", lambda records: 1 / 0))
    suite = bench.write(
        {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
    )
    code, output = cli("run", suite, "--target", "local", "--out", bench.folder / "out")
    assert (code, "report.html was not written" in output) == (0, True)
    assert (bench.folder / "out/junit.xml").exists()
    assert cli("verify", bench.folder / "out")[0] == 0


def test_a_real_record_fits_the_schema_and_a_wrong_one_does_not(cli, real_run):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema", "record")[1]))
    validator.check_schema(validator.schema)
    record = json.loads((real_run / "record.json").read_text())
    validator.validate(record)
    assert not validator.is_valid(record | {"verdict": "fine"})
    assert not validator.is_valid({key: value for key, value in record.items() if key != "verdict"})
