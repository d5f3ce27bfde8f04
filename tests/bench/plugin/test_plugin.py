import json
import subprocess
import sys

import pytest

from support.bench import QUICK, ROOT, specimen

GOOD = {
    "name": "good",
    "kind": "memory",
    "args": "say=READY serve",
    "limits": {"peak_rss": "10 MiB"},
}
BAD = GOOD | {"name": "bad", "limits": {"peak_rss": "1 KiB"}}
SKIPPED = {"name": "unmet", "kind": "fault", "fault": "tmpfs-full", "args": "say=READY serve"}


def pytest_bench(bench, scenarios, *options, **subject):
    suite = bench.write(*scenarios, **subject)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "bench",
        "--hil-suite",
        suite,
        "--hil-out",
        bench.folder / "out",
    ]
    done = subprocess.run(
        [*command, *options], cwd=ROOT, capture_output=True, text=True, timeout=300
    )
    assert "Traceback" not in done.stdout + done.stderr
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("scenarios", "options", "code", "verdict"),
    [
        ([GOOD], [], 0, "pass"),
        ([GOOD, BAD], [], 1, "fail"),
        ([GOOD, SKIPPED], [], 4, "incomplete"),
        ([GOOD | {"setup": "false"}], [], 3, "error"),
        ([GOOD], ["--setup-only"], 4, "incomplete"),
        ([GOOD, BAD], ["-k", "good"], 0, "pass"),
    ],
)
@pytest.mark.slow
def test_pytest_bench_exits_0_only_for_a_pass(bench, scenarios, options, code, verdict):
    found, output = pytest_bench(bench, scenarios, "--target", "local", *options)
    assert (found, bench.latest.record["verdict"]) == (code, verdict), output
    assert f"Verdict: {verdict.upper()}" in output
    assert bench.latest.record["left_out"] == (["bad"] if "-k" in options else [])


@pytest.mark.parametrize(
    ("options", "subject", "message"),
    [
        ([], {}, "add --hil-target"),
        (["--target", "lokal"], {}, "did you mean 'local'"),
        (["--target", "local"], {"redy": "x"}, "did you mean 'ready'"),
        (["--target", "local"], {"binary": "absent"}, "no such binary"),
    ],
)
@pytest.mark.slow
def test_bad_input_is_one_message(bench, options, subject, message):
    code, output = pytest_bench(bench, [GOOD], *options, **subject)
    assert code == 2
    assert message in output


def test_scenarios_that_another_plugin_skips_are_not_a_pass(bench, pytester):
    pytester.makepyfile(
        "import pytest\n@pytest.mark.skip\ndef test_it(hil_scenario): hil_scenario.run()"
    )
    assert (
        pytester.runpytest_subprocess("--hil-target=local", f"--hil-suite={bench.write(GOOD)}").ret
        == 4
    )


def test_a_user_s_own_test_can_run_a_binary(pytester):
    pytester.makepyfile(
        f"""
        def test_it(hil_target):
            assert hil_target.exec({str(specimen())!r}, "say=hi").stdout == "hi\\n"
        """
    )
    pytester.runpytest_subprocess("--hil-target=local").assert_outcomes(passed=1)


def test_the_plugin_stays_out_of_other_projects(pytester):
    pytester.makepyfile(
        """
        import sys
        def test_it():
            loaded = {name for name in sys.modules if "hilbench" in name}
            assert loaded == {"hilbench", "hilbench._plugin"}
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    assert not (pytester.path / "hil-results").exists()


def record_in(folder):
    return json.loads((folder / "record.json").read_text())


def test_a_test_that_has_the_target_is_a_scenario_of_the_record(pytester, cli):
    pytester.makepyfile(
        test_mine=f"""
        import pytest
        from hilbench_base.errors import BenchError

        @pytest.fixture
        def untidy():
            yield
            raise RuntimeError("cannot tidy")

        def test_good(hil_target): hil_target.exec({str(specimen())!r})
        def test_idle(hil_target): pass
        def test_bad(hil_target): assert 1 == 2, "wrong sum"
        def test_board(hil_target): raise BenchError("no link")
        def test_untidy(hil_target, untidy): hil_target.record("size", 1, "count", limit=2)
        def test_unready(hil_target, absent): pass
        @pytest.mark.skip(reason="not today")
        def test_skipped(hil_target): pass
        def test_unwanted(hil_target): pass
        def test_unrelated(): pass
        """
    )
    done = pytester.runpytest_subprocess("--hil-target=local", "-k", "not unwanted")
    assert done.ret == 1
    done.assert_outcomes(passed=3, failed=2, errors=2, skipped=2)
    record = record_in(pytester.path / "hil-results/local")
    assert [
        (each["name"].removeprefix("test_mine.py::test_"), each["verdict"])
        for each in record["scenarios"]
    ] == [
        ("good", "pass"),
        ("idle", "skipped"),
        ("bad", "fail"),
        ("board", "error"),
        ("untidy", "error"),
        ("unready", "error"),
        ("skipped", "skipped"),
    ]
    assert "wrong sum" in record["scenarios"][2]["reason"]
    assert record["left_out"] == ["test_mine.py::test_unwanted"]
    assert record["target"]["kernel"]
    assert record["scenarios"][4]["measurements"]["size"]["verdict"] is None
    code, output = cli("verify", pytester.path / "hil-results")
    assert code == 0, output


def test_a_worker_that_dies_loses_no_result(pytester):
    pytester.makepyfile(
        """
        import os
        def test_first(hil_target): hil_target.record("size", 1, "count", limit=2)
        def test_dies(hil_target): os._exit(1)
        def test_last(hil_target): pass
        """
    )
    assert pytester.runpytest_subprocess("--hil-target=local", "-n1").ret == 4
    record = record_in(pytester.path / "hil-results/local")
    assert [each["verdict"] for each in record["scenarios"]] == ["pass", "skipped", "skipped"]


UNRELATED = "def test_unrelated(): pass"
MEASURES = "def test_measures(hil_target): hil_target.record('size', 1, 'count', limit=2)"
TAKES_THE_SUITE = "def test_it(hil_scenario): hil_scenario.run()"


def run_with_suite(pytester, suite, tests, *options):
    if tests:
        pytester.makepyfile(test_mine=tests)
    return pytester.runpytest_subprocess(
        "--hil-target=local", f"--hil-suite={suite}", *QUICK, *options
    )


@pytest.mark.parametrize(
    ("tests", "options", "code", "passed", "verdicts"),
    [
        (None, ["-o", "python_functions=check_*"], 1, 1, ["pass", "fail"]),
        (UNRELATED, ["-n1"], 1, 2, ["pass", "fail"]),
        (MEASURES, ["-k", "good or measures"], 0, 2, ["pass", "pass"]),
        (TAKES_THE_SUITE, [], 1, 1, ["pass", "fail"]),
    ],
)
def test_a_named_suite_runs_once_whatever_the_tests(
    bench, pytester, tests, options, code, passed, verdicts
):
    done = run_with_suite(pytester, bench.write(GOOD, BAD), tests, *options)
    done.assert_outcomes(passed=passed, failed=verdicts.count("fail"))
    scenarios = record_in(pytester.path / "hil-results/local")["scenarios"]
    assert (done.ret, [each["verdict"] for each in scenarios]) == (code, verdicts)


def test_a_selection_that_leaves_the_suite_unchecked_is_refused(bench, pytester):
    done = run_with_suite(pytester, bench.write(GOOD), UNRELATED, "-k", "unrelated")
    assert (done.ret, "no scenario is selected" in done.stderr.str()) == (2, True)


def test_a_suite_with_no_target_is_refused_unless_it_only_stands_ready(bench, pytester):
    pytester.makepyfile(UNRELATED)
    option = f"--hil-suite={bench.write(GOOD)}"
    assert pytester.runpytest_subprocess(option, *QUICK).ret == 2
    pytester.makeini(f"[pytest]\naddopts = {option}")
    assert pytester.runpytest_subprocess(*QUICK).ret == 0


@pytest.mark.slow
def test_the_checkout_s_default_suite_does_not_join_other_tests():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--target=local",
        "--collect-only",
        "-q",
        "tests/bench/cli/test_exec.py",
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert (done.returncode, "default.yaml" in done.stdout) == (0, False)


def test_a_suite_that_a_worker_finds_bad_is_bad_usage(bench, pytester):
    done = run_with_suite(pytester, bench.write(GOOD, binary="absent"), TAKES_THE_SUITE, "-n1")
    assert (done.ret, "no such binary" in done.stdout.str()) == (2, True)


def test_workers_get_a_baseline_that_their_own_results_replace(bench, pytester):
    out = bench.run(GOOD, GOOD | {"name": "dropped"}).folder
    done = run_with_suite(
        pytester, bench.write(GOOD), None, "-n1", f"--hil-out={out}", f"--hil-baseline={out}"
    )
    assert (done.ret, record_in(out)["reason"]) == (
        4,
        "dropped is not compared: it is not in the new run",
    )
