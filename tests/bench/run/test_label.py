"""The label of a build, given or taken from git."""

import os
import shlex
import subprocess

import pytest

from hilbench._run import label
from hilbench._run.label import build_label
from hilbench._run.options import RunOptions
from hilbench_base.errors import UsageError
from support.bench import QUICK, SCRIPTS, Result

STARTUP = {"kind": "startup", "runs": 1, "args": ["say=READY"], "limits": {"startup_max": "60 s"}}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def commit(folder):
    (folder / "tracked").write_text("one")
    git(folder, "init", "-q")
    git(folder, "add", "tracked")
    git(folder, "commit", "-qm", "First")
    return git(folder, "rev-parse", "HEAD")[:8]


def test_the_commit_is_marked_only_if_a_tracked_file_has_changed(tmp_path):
    head = commit(tmp_path)
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites/untracked").touch()
    assert build_label(None, tmp_path / "suites") == head
    (tmp_path / "tracked").write_text("other")
    assert build_label(None, tmp_path / "suites") == f"{head}-dirty"
    assert build_label("", tmp_path) == ""
    assert build_label(" v1\n beta ", tmp_path) == "v1 beta"


def test_git_writes_nothing_and_runs_no_monitor(tmp_path):
    head = commit(tmp_path)
    git(tmp_path, "config", "core.fsmonitor", "touch .git/ran")
    os.utime(tmp_path / "tracked", (1, 1))  # a plain `git status` would now rewrite the index

    def repository():
        return {path: path.read_bytes() for path in tmp_path.glob(".git/**/*") if path.is_file()}

    before = repository()
    assert build_label(None, tmp_path) == head
    assert repository() == before


def test_there_is_no_label_without_a_commit_even_within_a_hook(tmp_path, monkeypatch):
    other, plain = tmp_path / "other", tmp_path / "plain"
    other.mkdir()
    plain.mkdir()
    commit(other)
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    assert build_label(None, plain) == ""
    git(plain, "init", "-q")
    assert build_label(None, plain) == ""


@pytest.mark.parametrize(
    "script", [None, "echo '# branch.oid 0123456789'; exit 128", "exec /bin/sleep 600"]
)
def test_a_missing_refusing_or_hanging_git_gives_no_label(tmp_path, monkeypatch, script):
    if script:
        (tmp_path / "git").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(label, "_GIT_TIMEOUT", 0.1)
    assert build_label(None, tmp_path) == ""


@pytest.mark.parametrize(("text", "problem"), [("x" * 201, "limit is 200"), ("\udcff", "UTF-8")])
def test_a_label_that_cannot_be_recorded_is_refused(text, problem):
    with pytest.raises(UsageError, match=problem):
        RunOptions(label=text)


@pytest.mark.slow
def test_a_run_records_its_label_and_repeats_only_one_that_was_given(bench):
    head = commit(bench.folder)
    record = bench.run(STARTUP).record
    assert record["label"] == head
    assert "--label" not in record["command"]

    text = "-<b>$(v2) 测试"
    result = bench.run(STARTUP, options=[f"--label={text}"])
    assert result.record["label"] == text
    assert f"--label={text}" in shlex.split(result.record["command"])
    assert "<span>Build</span>-&lt;b&gt;$(v2) 测试" in (result.folder / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--hil-label=nightly 7"]])
def test_the_plugin_labels_a_run_too(bench, options):
    head = commit(bench.folder)
    command = [SCRIPTS / "pytest", *QUICK, "--hil-target=local", "--hil-out=out", *options]
    subprocess.run([*command, f"--hil-suite={bench.write(STARTUP)}"], cwd=bench.folder, check=True)
    record = Result(0, "", bench.folder / "out").record
    assert record["label"] == ("nightly 7" if options else head)
    assert ("--label=nightly 7" in shlex.split(record["command"])) == bool(options)
