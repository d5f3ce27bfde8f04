"""The startup kind: what counts as ready, cold and warm starts, and breakdowns."""

import itertools
import tempfile

import pytest

from hilbench._judging.findings import Findings
from hilbench._run.runner import Runner
from hilbench._suite.suite import load_suite
from hilbench._targets.local import LocalTarget


def startup(**settings):
    defaults = {"kind": "startup", "cache": "warm", "runs": 3, "limits": {"startup_p95": "20 s"}}
    return defaults | settings


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
@pytest.mark.slow
def test_a_slow_start_fails_and_the_message_has_figure_limit_and_logs(bench, target):
    limits = {"startup_p95": "200 ms"}
    # So far over the limit that no busy host can account for it.
    result = bench.run(
        startup(cache="cold", limits=limits), args="sleep=1000 say=READY serve", target=target
    )
    assert (result.code, result.record["verdict"]) == (1, "fail")
    assert len(result.scenario["samples"]["startup"]) == 3
    assert min(result.scenario["samples"]["startup"]) >= 1
    assert "over the limit of 200 ms" in result.output
    assert str(result.folder / result.scenario["logs"]) in result.output


def test_the_first_reply_is_timed_from_exec(bench):
    result = bench.run(
        startup(requests="requests.txt"), args="sleep=50 say=READY serve sleep=100 echo"
    )
    assert result.code == 0
    samples = result.scenario["samples"]
    assert all(
        reply - ready >= 0.1
        for ready, reply in zip(samples["startup"], samples["first_reply"], strict=True)
    )
    assert result.value("first_reply_median") >= 0.15


def test_other_lines_do_not_count_as_ready(bench):
    result = bench.run(startup(), args=["say=not READY", "sleep=100", "warn=READY now", "serve"])
    assert result.code == 0
    assert result.value("startup_median") >= 0.1


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (
            "say=loading hang",
            "printed no line matching '^READY' within 1 s; it last printed 'loading'",
        ),
        ("part=READ hang", "printed no line matching"),
        ("exit=0", "exited with 0 before it was ready"),
        ("warn=oops exit=3", "exited with 3 before it was ready; it last printed 'oops'"),
        ("say=READY exit=3", "exited with 3"),
        ("say=READY segv", "died of SIGSEGV at address 0x8, where nothing is mapped (SEGV_MAPERR)"),
        ("say=READY serve end sleep=300 raise=6", "died of SIGABRT"),
        ("wrap say=READY raise=7", "died of SIGBUS (SI_TKILL) in a child process"),
    ],
)
def test_a_subject_that_breaks_down_fails_whatever_its_figures(bench, args, reason):
    result = bench.run(startup(), args=args, timeout="1 s")
    assert (result.code, result.scenario["verdict"]) == (1, "fail")
    assert reason in result.scenario["reason"]


@pytest.mark.parametrize("args", ["sleep=100", "sleep=100 say=done", "sleep=100 part=x"])
def test_a_program_with_no_ready_line_is_timed_to_its_first_output_or_its_end(bench, args):
    result = bench.run(startup(), args=args, ready=None)
    assert result.code == 0
    assert result.value("startup_median") >= 0.1


@pytest.mark.slow
def test_a_daemon_that_outlives_its_input_passes(bench):
    assert bench.run(startup(runs=1), args="deaf=15 say=READY hang").code == 0


@pytest.mark.needs("qemu")
def test_cold_starts_read_the_disk_and_warm_ones_do_not(bench):
    script = bench.folder / "reader.sh"
    script.write_text(
        "#!/bin/sh\ncat model.bin >/dev/null\necho READY $(awk '{print $3}' /sys/block/vda/stat)\n"
    )
    result = bench.run(
        startup(name="cold", cache="cold"),
        startup(name="warm"),
        binary=str(script),
        target="qemu-a7",
    )
    assert result.code == 0

    def sectors_read(name):
        lines = (result.folder / result[name]["logs"] / "stdout.log").read_text().splitlines()
        counts = [int(line.split()[1]) for line in lines if line.startswith("READY")]
        return [after - before for before, after in itertools.pairwise(counts)]

    assert min(sectors_read("cold")) >= 128
    assert sectors_read("warm") == [0] * 5  # the last two runs are the traced ones


def test_cold_is_skipped_on_tmpfs_and_never_run_warm(bench):
    suite = load_suite(bench.write(startup(cache="cold"), args="say=READY"))
    target = LocalTarget()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        target.workdirs = [folder]
        runner = Runner(suite, suite.scenarios, target, bench.folder)
        result = runner.run(suite.scenarios[0], bench.folder)
    assert (result.verdict, result.samples) == ("skipped", {})
    assert "tmpfs" in result.reason


def test_p95_is_a_sample_and_a_figure_on_its_limit_passes(bench):
    (scenario,) = load_suite(bench.write(startup(limits={"startup_p95": "19 s"}))).scenarios
    assert scenario.result(Findings({"startup": list(range(20, 0, -1))})).verdict == "pass"
    assert scenario.result(Findings({"startup": [19.0001, *range(1, 19), 20]})).reason == (
        "startup_p95 is 19.0001 s, over the limit of 19 s"
    )
    assert scenario.result(Findings()).verdict == "error"
