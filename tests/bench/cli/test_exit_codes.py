"""An exit code tells of the run, whatever becomes of the terminal, the key or the host's files."""

import errno
import os
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from hilbench._run.qualification import Qualification
from hilbench._targets.local import LocalTarget
from hilbench_base.errors import UsageError
from support.bench import SCRIPTS, specimen

GOOD = {
    "name": "内存",
    "kind": "memory",
    "args": "say=READY serve",
    "limits": {"peak_rss": "10 MiB"},
}
BAD = GOOD | {"limits": {"peak_rss": "1 KiB"}}
RUN = ["hilbench", "run", "suite.yaml", "--target", "local", "--out", "out"]
PYTEST = [
    "pytest",
    "--hil-target=local",
    "--hil-suite=suite.yaml",
    "--hil-out=out",
    "-pno:labgrid",
    "--assert=plain",
]
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def start(bench, command, **options):
    return subprocess.run(
        [SCRIPTS / command[0], *command[1:]], cwd=bench.folder, timeout=300, **options
    )


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (RUN, 0),
        (PYTEST, 0),
        (["hilbench", "schema"], 0),
        (["hilbench", "verify", "absent"], 2),
        (["clawtool", "inspect", "absent"], 2),
    ],
)
@pytest.mark.slow
def test_a_closed_pipe_changes_no_exit_code(bench, closed_pipe, command, code):
    bench.write(GOOD)
    assert start(bench, command, stdout=closed_pipe, stderr=closed_pipe).returncode == code


def test_exec_keeps_the_program_s_exit_code_with_no_standard_output(bench):
    command = ["hilbench", "exec", "--target", "local", "--", specimen(), "say=hello", "exit=7"]
    assert start(bench, command, preexec_fn=lambda: os.close(1)).returncode == 7


@pytest.mark.parametrize(
    ("command", "locale"), [(RUN, ASCII_LOCALE), (PYTEST, {"PYTHONIOENCODING": "latin-1"})]
)
@pytest.mark.slow
def test_a_terminal_that_lacks_a_character_gets_it_spelled_out(bench, command, locale):
    bench.write(GOOD)
    done = start(bench, command, env=os.environ | locale, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"<= 10 MiB" in done.stdout
    assert b"\nVerdict: PASS" in done.stdout


def test_a_result_that_a_full_disk_swallows_is_an_error(bench):
    with Path("/dev/full").open("wb") as full:
        done = start(bench, ["hilbench", "schema"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        3,
        b"hilbench: standard output: No space left on device\n",
    )


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (BrokenPipeError(errno.EPIPE, "Broken pipe"), "Broken pipe"),
        (
            OSError(errno.ENOSPC, "No space left on device", "cache/probe"),
            "cache/probe: No space left on device",
        ),
        (EOFError(), "a file or a connection ended early (EOFError())"),
    ],
)
def test_stray_trouble_with_a_file_or_a_link_is_one_line_and_blames_nobody(bench, error, line):
    with mock.patch.object(LocalTarget, "connect", side_effect=error):
        result = bench.run(GOOD)
    assert (result.code, result.output, result.record["verdict"]) == (
        3,
        f"hilbench: {line}\n",
        "error",
    )


def test_a_bad_suite_is_bad_usage_on_several_targets_too(bench):
    with mock.patch.object(Qualification, "prepare", side_effect=UsageError("no such binary")):
        assert bench.run(GOOD, options=["--target", "qemu-a7"]).code == 2


@pytest.fixture
def key(bench):
    path = bench.folder / "key"
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True, timeout=60
    )
    return path


@pytest.mark.parametrize(("scenario", "verdict", "code"), [(GOOD, "pass", 3), (BAD, "fail", 1)])
@pytest.mark.needs("apt")
def test_a_run_that_could_not_be_signed_keeps_its_record_and_does_not_exit_0(
    bench, cli, key, scenario, verdict, code
):
    result = bench.run(scenario, build="rm key", options=["--sign-key", key])
    assert (result.code, result.record["verdict"]) == (code, verdict)
    assert "could not be signed" in result.output
    assert cli("verify", result.folder)[0] == 0


@pytest.mark.needs("apt")
def test_nor_does_one_under_pytest(bench, key):
    bench.write(GOOD, build="rm key")
    done = start(bench, [*PYTEST, "--hil-sign-key=key"], capture_output=True, text=True)
    assert (done.returncode, "could not be signed" in done.stdout) == (3, True), done.stdout


@pytest.mark.needs("apt")
def test_a_signature_that_cannot_be_written_is_an_error(bench, cli, key):
    folder = bench.run(GOOD).folder
    with mock.patch("os.fsync", side_effect=OSError(errno.EROFS, "Read-only file system")):
        assert cli("sign", folder, "--key", key)[0] == 3
    assert cli("sign", folder, "--key", bench.folder / "model.bin")[0] == 2
    assert cli("sign", folder, "--key", key)[0] == 0
