"""A comparison passes only if it checked all that the old run had, and nothing large is left."""

import pytest

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import judge, python_criteria
from hilbench._record.details import Details
from hilbench._results.comparison import compare
from support import made_up
from support.made_up import MIB, record, startup

SEGV = {"signal": "SIGSEGV", "address": 8}
BUS = {"signal": "SIGBUS"}
TINY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}


def verdict_of(old, new, **options):
    comparison = compare(record(old, **options), record(new, **options))
    if comparison.regressed:
        return "regression"
    return "incomplete" if comparison.gaps else "pass"


def memory(samples=None, name="footprint", **details):
    plan = made_up.scenario("memory", name, {"peak_rss": 10 * MIB})
    return made_up.judged(plan, samples={"peak_rss": [MIB]} | (samples or {}), details=details)


def python(samples=(1,), unit="count", better="lower", limit=None, **details):
    metric = Metric(unit, "figure", min if better == "higher" else max, better)
    criteria = python_criteria("test_it", {"figure": metric}, {"figure": limit} if limit else {})
    return judge(criteria, Findings({"figure": list(samples)}, details=Details(runs=1, **details)))


def fault(outcome, *expect):
    plan = made_up.scenario(
        "fault", "cut", fault="corrupted", file="model.bin", expect=list(expect)
    )
    return made_up.judged(plan, outcome=outcome)


def soak(latencies):
    return made_up.judged(
        made_up.scenario("soak", "endures"), samples={"latency": latencies, "changed": [0]}
    )


OVER = {"peak_rss": [11 * MIB]}
STEADY = [0.1 + step / 1e4 for step in range(20)]
CASES = {
    "a measurement is lacking": (memory({"pss": [MIB]}), memory(), "incomplete"),
    "a measurement is new": (memory(), memory({"pss": [MIB]}), "pass"),
    "a measurement has another unit": (python(unit="s"), python(unit="count"), "incomplete"),
    "a crash beside a broken limit": (
        memory(OVER),
        memory(OVER, failure="it died", crash=SEGV),
        "regression",
    ),
    "a hang beside a broken limit": (memory(OVER), memory(OVER, failure="it hung"), "regression"),
    "a crash after another failure": (
        memory(failure="it hung"),
        memory(failure="it died", crash=SEGV),
        "regression",
    ),
    "another crash": (
        memory(failure="it died", crash=SEGV),
        memory(failure="it died", crash=BUS),
        "regression",
    ),
    "another failure": (
        memory(failure="it exited with 1"),
        memory(failure="it hung"),
        "incomplete",
    ),
    "the same crash": (
        memory(failure="died", crash=SEGV),
        memory(failure="it died", crash=SEGV),
        "pass",
    ),
    "the same failure": (
        memory(failure="in run 3, it hung"),
        memory(failure="in run 12, it hung"),
        "pass",
    ),
    "the same broken limit": (memory(OVER), memory(OVER), "pass"),
    "a new crash in a passing test": (python(), python(crash=SEGV), "regression"),
    "a test that crashes on purpose": (python(crash=SEGV), python(crash=SEGV), "pass"),
    "a worse forbidden outcome": (
        fault("stops", "refuses"),
        fault("corrupts", "refuses"),
        "regression",
    ),
    "a milder forbidden outcome": (fault("crashes", "refuses"), fault("stops", "refuses"), "pass"),
    "a harm that is newly allowed": (
        fault("stops", "stops"),
        fault("hangs", "stops", "hangs"),
        "regression",
    ),
    "either allowed outcome": (
        fault("stops", "stops", "killed"),
        fault("killed", "stops", "killed"),
        "pass",
    ),
    "three slow samples": (startup([0.01, 0.011, 0.012]), startup([0.5, 0.51, 0.52]), "regression"),
    "three against one": (startup([0.01]), startup([0.5, 0.51, 0.52]), "regression"),
    "three slow, over the limit in both": (
        startup([1, 1.1, 1.2]),
        startup([50, 51, 52]),
        "regression",
    ),
    "three that are somewhat slow": (
        startup([0.01, 0.011, 0.012]),
        startup([0.019, 0.02, 0.021]),
        "incomplete",
    ),
    "three noisy samples": (startup([0.01, 0.011, 0.012]), startup([0.013, 0.016, 0.045]), "pass"),
    "three fast samples": (startup([0.5, 0.51, 0.52]), startup([0.01, 0.011, 0.012]), "pass"),
    "one slow sample": (startup([0.01]), startup([0.5]), "incomplete"),
    "one noisy sample": (startup([0.01]), startup([0.015]), "pass"),
    "all slow but one": (startup(STEADY), startup([0.1] + [5] * 19), "regression"),
    "a slow tail": (startup([0.001] * 20), startup([0.001] * 17 + [0.03] * 3), "incomplete"),
    "one long wait": (startup(STEADY, 9), startup([*STEADY[1:], 5], 9), "incomplete"),
    "one stall": (startup([0.001] * 20), startup([0.001] * 19 + [0.03]), "pass"),
    "unproven, and now over its limit": (startup([0.6]), startup([0.9]), "incomplete"),
    "a limit that is just missed": (startup([0.79]), startup([0.81]), "pass"),
    "a rate that collapses": (
        python([99.5] * 3, better="higher"),
        python([2.0] * 3, better="higher"),
        "regression",
    ),
    "three large sizes": (
        python([MIB] * 3, "bytes"),
        python([50 * MIB] * 3, "bytes"),
        "regression",
    ),
    "sizes within the noise": (python([4096] * 3, "bytes"), python([65536] * 3, "bytes"), "pass"),
    "a count that was negative": (python([-1]), python([500]), "regression"),
    "a few more events": (python([0]), python([2]), "pass"),
    "four answers, all wrong now": (
        made_up.accuracy([1] * 4),
        made_up.accuracy([0] * 4),
        "incomplete",
    ),
    "a soak that is slow throughout": (
        soak(STEADY),
        soak([50 * latency for latency in STEADY]),
        "regression",
    ),
    "a soak that slows at its end": (soak(STEADY), soak([*STEADY[:16], 5, 5, 5, 5]), "incomplete"),
    "a soak on a slower host": (soak(STEADY), soak([1.6 * latency for latency in STEADY]), "pass"),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_one_scenario(old, new, expected):
    assert verdict_of(old, new) == expected


def test_a_few_slow_samples_that_other_work_explains_are_no_regression():
    slow = startup([0.5, 0.51, 0.52])
    slow.samples["startup_stolen"] = [0.49, 0.499, 0.508]
    assert verdict_of(startup([0.01, 0.011, 0.012]), slow) == "incomplete"


def test_a_soak_s_latency_is_held_to_a_doubling_whatever_threshold_is_given():
    slower = soak([1.6 * latency for latency in STEADY])
    comparison = compare(record(soak(STEADY)), record(slower), threshold=0.02)
    changes = {change.measurement: change for change in comparison.changes}
    assert changes["latency_median"].threshold == 1
    assert changes["latency_median"].verdict == "unchanged"
    assert "latency_median" not in slower.measurements


def test_a_soak_s_disturbed_baseline_is_taken_as_it_was_measured():
    disturbed = soak(STEADY)
    disturbed.samples["latency_stolen"] = [0.09] * len(STEADY)
    assert verdict_of(disturbed, soak(STEADY)) == "pass"


def test_the_series_of_a_comparison_share_its_significance_level():
    """Five answers that turn wrong give p = 1/32, which is below 5% but not below half of that."""
    old = made_up.accuracy([1] * 100)
    new = made_up.accuracy([1] * 95 + [0] * 5)
    assert compare(record(old), record(new)).regressed
    assert not compare(record(old, memory()), record(new, memory())).regressed


def test_a_crash_is_not_new_to_a_baseline_that_could_not_record_it():
    comparison = compare(record(python(), rules=1), record(python(crash=SEGV)))
    assert (comparison.regressed, comparison.gaps) == ([], [])
    assert "could not record: SIGSEGV" in comparison.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "fields", "gap"),
    [
        ([memory(name="other")], [], {}, "other is not compared: it is not in the new run"),
        (
            [memory(name="other")],
            [startup(STEADY, name="other")],
            {},
            "its kind was memory, and is startup",
        ),
        ([], [memory(name="other", failure="it died", crash=SEGV)], {}, "and now it died"),
        ([], [], {"finished": None}, "it did not finish"),
        ([], [memory(name="other")], {}, None),
        ([made_up.skipped()], [made_up.skipped()], {}, None),
    ],
)
def test_the_scenarios_beside_one_that_is_unchanged(old, new, fields, gap):
    gaps = compare(record(memory(), *old), record(memory(), *new, **fields)).gaps
    assert [gap in message for message in gaps] == ([True] if gap else [])


def test_a_scenario_left_out_by_a_selection_leaves_the_run_incomplete(cli, bench):
    out = bench.run(TINY, TINY).folder
    result = bench.run(TINY, TINY, options=["--baseline", out, "-k", "s1"])
    assert result.code == 4
    assert result.record["reason"] == "s2 is not compared: it was left out of the new run"
    assert cli("verify", out)[0] == 0


def test_a_target_that_the_new_run_lacks(cli, bench):
    for run, targets in (("old", ["local", "board"]), ("new", ["local"])):
        for target in targets:
            made_up.saved(record(memory(), target=target), bench.folder / run / target)
    code, output = cli("compare", bench.folder / "old", bench.folder / "new")
    assert (code, "board is not compared" in output) == (4, True), output
    assert cli("compare", bench.folder / "old", bench.folder / "old")[0] == 0
    result = bench.run(TINY, options=["--baseline", bench.folder / "old"])
    assert (result.code, "this run lacks board" in result.output) == (2, True), result.output


@pytest.mark.parametrize(
    ("setting", "notes"),
    [
        ({}, []),
        ({"args": ["--key", "hunter2"]}, ["m was not run alike: it differs in arguments"]),
        (
            {"env": {"A": "1"}, "setup": ["true"]},
            ["m was not run alike: it differs in environment, set-up"],
        ),
    ],
)
def test_it_says_when_the_subject_was_started_differently(setting, notes):
    plans = made_up.scenario("memory", "m"), made_up.scenario("memory", "m", **setting)
    comparison = compare(
        *(record(made_up.judged(plan, samples={"peak_rss": [MIB]})) for plan in plans)
    )
    assert (comparison.notes, comparison.gaps, comparison.regressed) == (notes, [], [])


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [(0, 0.004, "pass"), (0.2, 0.27, "pass"), (0, 1, "regression"), (0.02, 0.1, "regression")],
)
def test_a_share_of_a_core_regresses_only_beyond_its_noise(old, new, verdict):
    def idle(share):
        criteria = python_criteria("s", {"idle": Metric("ratio", "idle", max, nature="load")}, {})
        return judge(criteria, Findings({"idle": [share, share]}, details=Details(runs=1)))

    assert verdict_of(idle(old), idle(new)) == verdict
