"""A host program's input and outputs, and its end at a deadline."""

import os
import select
import signal
from types import SimpleNamespace

import pytest

from hilbench_base import processes
from hilbench_base.errors import BenchError
from hilbench_base.processes import ProgramTimeout, run_program, start_program

DEADLINE = 60  # seconds; only a broken test waits for it


def test_input_goes_in_and_the_outputs_and_exit_code_come_back():
    result = run_program(["sh", "-c", "cat; echo trouble >&2; exit 7"], DEADLINE, stdin=b"caf\xe9")
    assert result == (7, "caf\ufffd", "trouble\n")


def test_a_missing_program_is_a_bench_error(tmp_path):
    with pytest.raises(BenchError, match=r"cannot run .*/absent: No such file"):
        run_program([tmp_path / "absent"], DEADLINE)


def read_when_ready(pipe):
    assert select.select([pipe], [], [], DEADLINE)[0], "the pipe is silent and still open"
    return pipe.read(100)


@pytest.mark.parametrize(
    ("script", "start_new_session"),
    [
        pytest.param("echo started; exec sleep 90", False, id="alone"),
        pytest.param("sleep 90 & echo started; wait", True, id="with a child"),
    ],
)
def test_a_timeout_kills_the_program(monkeypatch, script, start_new_session):
    """Its processes all hold a pipe, which ends when the last is gone. The test moves the clock."""
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(processes, "time", clock)
    monkeypatch.setattr(processes, "_PROGRESS_INTERVAL", 0.01)
    read_end, write_end = os.pipe()
    started = []

    def start_and_note(command, **options):
        started.append(start_program(command, **options))
        return started[0]

    monkeypatch.setattr(processes, "start_program", start_and_note)

    def pass_the_deadline():
        assert read_when_ready(reader) == b"started\n"
        clock.monotonic = lambda: 5

    with os.fdopen(read_end, "rb", buffering=0) as reader:
        with (
            os.fdopen(write_end, "wb") as writer,
            pytest.raises(ProgramTimeout, match="the sleeper did not finish within 5 s"),
        ):
            run_program(
                ["sh", "-c", script],
                5,
                name="the sleeper",
                while_waiting=pass_the_deadline,
                stdout=writer,
                start_new_session=start_new_session,
            )
        assert started[0].returncode == -signal.SIGKILL
        assert read_when_ready(reader) == b""


def test_a_timeout_kills_a_child_that_outlives_the_program_and_holds_its_output():
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb", buffering=0) as reader:
        with os.fdopen(write_end, "wb") as writer, pytest.raises(ProgramTimeout):
            run_program(["sh", "-c", "sleep 90 &"], 0.2, stderr=writer, start_new_session=True)
        assert read_when_ready(reader) == b""


def test_a_slow_reader_gets_all_its_input_while_progress_is_shown(monkeypatch):
    monkeypatch.setattr(processes, "_PROGRESS_INTERVAL", 0.01)
    command = ["sh", "-c", "sleep 0.1; wc -c"]
    result = run_program(command, DEADLINE, stdin=bytes(1 << 20), while_waiting=lambda: None)
    assert int(result.stdout) == 1 << 20
