"""Which records `hilbench history` finds and trusts, and what it writes."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from hilbench._results import history
from hilbench._results.history import read_archive
from hilbench._results.manifest import write_manifest
from support.bench import in_process
from support.made_up_history import peak, run, save


def labels(*places):
    return [each.record.label for each in read_archive(places).runs]


def test_runs_are_found_at_any_depth_once_each_and_in_order_of_time(tmp_path):
    board = tmp_path / "job-a/artifacts/hil-results/board"
    save(run(3, peak(8)), board)
    save(run(1, peak(8)), board / "earlier/20260301T010000Z-x")
    save(run(2, peak(8), started="2026-03-01T10:00:00+08:00"), tmp_path / "job-b")
    save(run(9, peak(8)), board / "evidence/01-footprint/outputs")  # the subject's own output
    shutil.copytree(board, tmp_path / "copy")
    save(run(3, peak(8), finished=None), tmp_path / "copied-too-soon")
    (tmp_path / "job-a/loop").symlink_to(tmp_path)
    assert labels(tmp_path, board, tmp_path / "job-b/record.json") == ["b1", "b2", "b3"]


def edited(folder, change, *, new_manifest=True):
    record = json.loads((folder / "record.json").read_text())
    change(record)
    (folder / "record.json").write_text(json.dumps(record))
    if new_manifest:
        write_manifest(folder, ["record.json"])


def figure(record):
    return record["scenarios"][0]["measurements"]["peak_rss"]


def make_fifo(folder):
    (folder / "record.json").unlink()
    os.mkfifo(folder / "record.json")


DAMAGE = {
    "not valid JSON": lambda folder: (folder / "record.json").write_text('{"format": 1'),
    "missing": lambda folder: (folder / "record.json").unlink(),
    "not a regular file": make_fifo,
    "line 1 is damaged": lambda folder: (folder / "SHA256SUMS").write_text("x\n"),
    "not the one in SHA256SUMS": lambda folder: edited(
        folder, lambda record: record.update(label="other"), new_manifest=False
    ),
    "but the samples give": lambda folder: edited(folder, lambda r: figure(r).update(value=1)),
    "its scenarios give fail": lambda folder: edited(folder, lambda r: r.update(verdict="pass")),
    "not a time": lambda folder: edited(folder, lambda record: record.update(started="noon")),
    "upgrade it": lambda folder: edited(folder, lambda record: record.update(format=2)),
}


@pytest.mark.parametrize("problem", DAMAGE)
def test_a_damaged_record_is_named_and_left_out(tmp_path, problem):
    save(run(1, peak(8)), tmp_path / "good")
    DAMAGE[problem](save(run(2, peak(11)), tmp_path / "bad"))
    archive = read_archive([tmp_path])
    assert [each.record.label for each in archive.runs] == ["b1"]
    (message,) = archive.left_out
    assert message.startswith(f"{tmp_path}/bad/record.json: ")
    assert problem in message


def test_a_good_copy_stands_in_for_one_that_fails_its_manifest(tmp_path):
    (save(run(1, peak(8)), tmp_path / "a") / "SHA256SUMS").write_text("x\n")
    (save(run(1, peak(8)), tmp_path / "b") / "SHA256SUMS").unlink()
    assert labels(tmp_path) == ["b1"]


def test_limits_of_depth_and_size(tmp_path, monkeypatch):
    save(run(1, peak(8)), tmp_path.joinpath(*"a" * history.DEEPEST))
    save(run(2, peak(8)), tmp_path.joinpath(*"b" * (history.DEEPEST + 1)))
    archive = read_archive([tmp_path])
    assert len(archive.runs) == 1
    assert "were not searched" in archive.left_out[0]
    monkeypatch.setattr(history, "MOST_RUNS", 0)
    assert in_process("history", tmp_path)[0] == 2
    monkeypatch.setattr(history, "MOST_FOLDERS", 5)
    assert "more than 5 folders" in in_process("history", tmp_path)[1]


@pytest.mark.slow
def test_the_records_of_an_earlier_release_are_drawn(tmp_path):
    with tarfile.open(Path(__file__).with_name("rules_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    code, printed = in_process("history", tmp_path, "--out", tmp_path / "history.html")
    assert code == 0
    assert "LEFT OUT" not in printed
    assert "<svg" in (tmp_path / "history.html").read_text()


@pytest.mark.slow
def test_the_command_names_damage_in_both_places_and_destroys_nothing(tmp_path):
    results, page = tmp_path / "results", tmp_path / "history.html"
    DAMAGE["not valid JSON"](save(run(2, peak(8)), results / "bad"))
    code, printed = in_process("history", results, "--out", page)
    assert (code, page.exists()) == (2, False)
    assert "bad/record.json: the record is damaged" in printed

    for number in (1, 3):  # the second time, the page is one of ours
        save(run(number, peak(8)), results / str(number))
        code, printed = in_process("history", results, "--out", page)
        assert code == 0
        assert "bad/record.json: the record is damaged" in printed
        assert "bad/record.json: the record is damaged" in page.read_text()

    page.write_text("my notes")
    assert in_process("history", results, "--out", page)[0] == 2
    assert page.read_text() == "my notes"
    assert "names no format" in in_process("history", results, "--out", tmp_path / "h.csv")[1]
    assert "no such folder" in in_process("history", results, tmp_path / "typo")[1]
