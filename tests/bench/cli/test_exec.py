import json

import pytest

from support.bench import MIB, hilbench, specimen_for


def run(target, *args, timeout="30s"):
    done = hilbench(
        "exec",
        "--target",
        target,
        "--json",
        "--timeout",
        timeout,
        "--",
        specimen_for(target),
        *args,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
@pytest.mark.slow
def test_sigbus_is_told_from_exit_135(target):
    died, exited = run(target, "raise=7"), run(target, "exit=135")
    assert (died["exit_code"], died["signal"]) == (None, "SIGBUS")
    assert (exited["exit_code"], exited["signal"]) == (135, None)
    assert died["emulated"] is (True if target == "qemu-a7" else None)


def test_arguments_and_output_arrive_untouched():
    result = run("local", "say=$(id) 'a' 你好", "warn=--json", f"spike={3 * MIB}", "sleep=50")
    assert (result["stdout"], result["stderr"], result["timed_out"]) == (
        "$(id) 'a' 你好\n",
        "--json\n",
        False,
    )
    assert 3 * MIB < result["peak_rss"] < 4 * MIB
    assert result["elapsed"] >= 0.05


def test_a_timeout_keeps_the_output_so_far():
    result = run("local", "deaf=15", "say=so far", "hang", timeout="500 ms")
    assert (result["timed_out"], result["exit_code"], result["stdout"]) == (True, None, "so far\n")


@pytest.mark.parametrize(
    ("step", "code"), [("exit=0", 0), ("exit=9", 9), ("raise=7", 135), ("hang", 124)]
)
@pytest.mark.slow
def test_without_json_it_exits_as_the_program_did(step, code):
    done = hilbench(
        "exec", "--target", "local", "--timeout", "1s", specimen_for("local"), "say=hi", step
    )
    assert (done.returncode, done.stdout) == (code, "hi\n")
