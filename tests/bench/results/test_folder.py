"""A run moves aside what a run wrote, and refuses to touch anything else."""

import shutil
import subprocess

import pytest

from hilbench._reports import Format, formats
from support import made_up
from support.bench import SCRIPTS, Bench
from support.forgery import make_key
from support.user_files import assert_refused, put, state_of

MEMORY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}


@pytest.fixture(scope="module")
def finished_once(tmp_path_factory):
    result = Bench(tmp_path_factory.mktemp("finished")).run(MEMORY)
    assert result.code == 0, result.output
    return result.folder


@pytest.fixture
def finished(finished_once, bench):
    return shutil.copytree(finished_once, bench.folder / "out")


@pytest.fixture
def killed(finished):
    for path in finished.iterdir():
        if path.name not in ("record.json", "evidence"):
            path.unlink()
    return finished


@pytest.fixture
def assert_run_refused(cli, bench):
    command = ["run", bench.write(MEMORY), "--target", "local", "--out", bench.folder / "out"]

    def check(name):
        assert_refused(cli, *command, naming=bench.folder / "out" / name, leaving=bench.folder)

    return check


@pytest.mark.parametrize(
    "name",
    [
        "evidence/photo.jpg",
        "evidence/build.log",
        "evidence",
        "earlier/notes.txt",
        "earlier",
        "record.json",
        "summary.md",
        "junit.xml",
        "report.html",
        "measurements.csv",
        "result.txt",
        "SHA256SUMS",
        "SHA256SUMS.sig",
    ],
)
def test_a_users_file_under_one_of_our_names_is_refused(bench, assert_run_refused, name):
    put(bench.folder / "out", {name: '{"format": 1}'})
    assert_run_refused(name.split("/")[0])


@pytest.mark.parametrize("name", ["summary.md", "evidence", "earlier", ".record.json.draft"])
def test_a_link_is_neither_followed_nor_replaced(bench, assert_run_refused, name):
    (bench.folder / "out").mkdir()
    (bench.folder / "out" / name).symlink_to(bench.folder / "not-there-yet")
    assert_run_refused(name)


@pytest.mark.parametrize(
    "name", ["summary.md", "evidence/01-s1/stdout.log", "evidence/01-s1/mine.log"]
)
def test_a_file_edited_in_a_finished_run_or_added_to_it_is_refused(
    finished, assert_run_refused, name
):
    with (finished / name).open("a") as file:
        file.write("Checked by the lab\n")
    assert_run_refused(name)


def test_a_file_added_to_a_killed_run_is_refused(killed, assert_run_refused):
    put(killed, {"evidence/01-s1/notes.txt": "mine"})
    assert_run_refused("evidence/01-s1/notes.txt")


@pytest.mark.slow
def test_the_plugin_refuses_too(bench):
    test = "def test_it(hil_scenario):\n    hil_scenario.run()\n"
    put(bench.folder, {"test_it.py": test, "summary.md": "mine", "pytest.ini": ""})
    options = ["--hil-target", "local", "--hil-suite", bench.write(MEMORY), "--hil-out", "."]
    process = subprocess.run(
        [SCRIPTS / "pytest", *options], cwd=bench.folder, capture_output=True, text=True
    )
    assert process.returncode != 0
    assert "summary.md: the bench did not write it" in process.stdout + process.stderr
    assert (bench.folder / "summary.md").read_text() == "mine"


def test_a_killed_run_is_moved_aside(bench, killed):
    put(killed, {"evidence/01-s1/core": "as `keep_core` leaves one"})
    before = state_of(killed)
    assert bench.run(MEMORY).code == 0
    (aside,) = killed.glob("earlier/*")
    assert state_of(aside) == before


@pytest.mark.needs("apt")
def test_our_later_additions_move_with_a_run_and_a_users_files_stay(cli, bench, finished):
    assert cli("sign", finished, "--key", make_key(bench.folder / "key"))[0] == 0
    (finished / "junit.xml").unlink()
    before = state_of(finished)
    mine = {"notes.txt": "mine", "report.pdf": "the customer's"}
    put(finished, mine)
    assert bench.run(MEMORY).code == 0
    (aside,) = finished.glob("earlier/*")
    assert state_of(aside) == before
    aside.rename(aside.with_name("release-1"))
    assert bench.run(MEMORY).code == 0
    assert {name: (finished / name).read_text() for name in mine} == mine
    assert "report.pdf" not in (finished / "SHA256SUMS").read_text()


def test_a_file_that_appears_during_the_run_is_not_replaced(bench):
    result = bench.run(MEMORY, build="echo mine >out/summary.md")
    assert (result.code, "summary.md was not written" in result.output) == (0, True)
    assert (result.folder / "summary.md").read_text() == "mine\n"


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
