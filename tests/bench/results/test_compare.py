"""What a comparison calls a regression, on noisy and disturbed runs, and through the commands."""

import random

import pytest

from hilbench._results.comparison import compare
from support import made_up
from support.bench import run_suite
from support.made_up import KIB, MIB, record


def regressed(old, new, **options):
    return compare(record(*old, **options), record(*new, **options)).regressed


def on_a_busy_host(rng):
    """Whole runs differ, the load lasts for five samples, and now and then one sample stalls."""

    def samples():
        level = rng.lognormvariate(0, 0.08)
        for _ in range(4):
            load = rng.choice([1, 1, 1, 1.6])
            for _ in range(5):
                noise = rng.lognormvariate(0, 0.1)
                stall = 4 if rng.random() < 0.03 else 1
                yield 0.1 * level * load * noise * stall

    return [
        made_up.startup(samples()),
        made_up.startup(samples(), name="warm-start"),
        made_up.memory(MIB + 4 * KIB * rng.randrange(40)),
        made_up.accuracy(int(rng.random() < 0.93) for _ in range(200)),
    ]


@pytest.mark.slow
def test_of_100_comparisons_of_like_with_like_at_most_5_are_regressions():
    false_alarms = 0
    for seed in range(100):
        rng = random.Random(seed)
        if regressed(on_a_busy_host(rng), on_a_busy_host(rng)):
            false_alarms += 1
    assert false_alarms <= 5


def test_a_regression_must_be_both_significant_and_large():
    slower = made_up.usual(2, slowness=1.5)
    assert regressed(made_up.usual(1), slower) == ["cold-start", "warm-start"]
    significant_but_small = [
        [made_up.startup(level + step / 1e6 for step in range(50))] for level in (0.1, 0.11)
    ]
    assert not regressed(*significant_but_small)
    assert compare(*(record(*run) for run in significant_but_small), threshold=0.05).regressed
    large_but_not_significant = compare(
        record(made_up.startup([0.1] * 20)), record(made_up.startup([0.1] * 18 + [0.5] * 2))
    )
    verdicts = {change.verdict for change in large_but_not_significant.changes}
    assert verdicts == {"unchanged", "unproven"}
    assert not regressed(made_up.usual(1, slowness=1.5), made_up.usual(2))


def test_a_run_that_was_slow_because_of_other_work_is_neither_a_regression_nor_a_pass():
    old, new = ([made_up.startup(level + step / 1e4 for step in range(20))] for level in (0.1, 0.2))
    assert regressed(old, new)
    new[0].samples["startup_stolen"] = [0.1] * 20
    comparison = compare(record(*old), record(*new))
    assert not comparison.regressed
    assert [gap.partition(",")[0] for gap in comparison.gaps] == ["in cold-start"]
    assert not compare(record(*new), record(*old)).gaps
    assert not compare(record(*new), record(*new)).gaps


def test_a_disturbed_baseline_does_not_let_a_slower_run_pass():
    old, new = (made_up.startup(0.2 + step / 1e4 for step in range(20)) for _ in range(2))
    assert not compare(record(old), record(new)).gaps
    old.samples["startup_stolen"] = [0.1] * 20
    comparison = compare(record(old), record(new))
    assert (comparison.regressed, len(comparison.gaps)) == ([], 1)


def test_one_stall_in_a_faster_run_is_no_regression_against_a_disturbed_baseline():
    old = made_up.startup(0.034 + step / 1e5 for step in range(20))
    old.samples["startup_stolen"] = [0.022] * 20
    new = made_up.startup([*(0.022 + step / 1e5 for step in range(19)), 0.077])
    assert not regressed([old], [new], clock="board")


@pytest.mark.parametrize(("slowness", "is_incomplete"), [(1.3, False), (1.7, True)])
def test_many_scattered_samples_that_are_typically_much_slower_do_not_pass(slowness, is_incomplete):
    old, new = (
        made_up.startup(level * (0.1 + step % 5 / 20) for step in range(20))
        for level in (1, slowness)
    )
    comparison = compare(record(old), record(new))
    assert (comparison.regressed, bool(comparison.gaps)) == ([], is_incomplete)


@pytest.mark.parametrize(("work", "is_regression"), [(1, False), (3, True)])
def test_losses_that_are_known_only_on_average_do_not_make_a_slow_tail(work, is_regression):
    """The host takes as long again as the subject does, all of it from every fourth sample."""
    old = made_up.startup(0.1 + step / 1e5 for step in range(100))
    new = made_up.startup(
        work * elapsed * (1 if step % 4 else 5)
        for step, elapsed in enumerate(old.samples["startup"])
    )
    new.samples["startup_stolen"] = [elapsed / 2 for elapsed in new.samples["startup"]]
    comparison = compare(record(old), record(new))
    assert (bool(comparison.regressed), bool(comparison.gaps)) == (is_regression, not is_regression)


@pytest.mark.parametrize(
    ("variation", "slowness", "clock", "is_regression"),
    [
        (1.8, 1.5, "host", False),
        (1.4, 1.9, "host", False),
        (1.8, 2.5, "host", True),
        (1, 1.5, "host", True),
        (1.8, 1.5, "board", True),
    ],
)
def test_a_slowdown_within_the_host_s_own_variation_is_neither_a_regression_nor_a_pass(
    variation, slowness, clock, is_regression
):
    old = made_up.startup((0.1 + step / 1e5) * (variation if step < 3 else 1) for step in range(21))
    new = made_up.startup((0.1 + step / 1e5) * slowness for step in range(21))
    comparison = compare(record(old, clock=clock), record(new, clock=clock))
    assert (bool(comparison.regressed), bool(comparison.gaps)) == (is_regression, not is_regression)


def test_memory_accuracy_and_outcomes_regress_too():
    old = made_up.memory(8 * MIB), made_up.accuracy([1] * 200), made_up.fault()
    new = made_up.memory(9 * MIB), made_up.accuracy([1] * 188 + [0] * 12), made_up.fault("crashes")
    assert regressed(old, new) == ["footprint", "answers", "model-cut-short"]
    assert not regressed(new, old)


@pytest.mark.parametrize(
    ("new", "options", "code", "message"),
    [
        (lambda: record(made_up.memory()), [], 0, "Nothing regressed"),
        (lambda: record(made_up.memory(9 * MIB)), [], 1, "8 MiB to 9 MiB (+12 %; threshold 5 %)"),
        (lambda: record(made_up.memory(9 * MIB)), ["--threshold", "20%"], 0, "Nothing regressed"),
        (lambda: record(made_up.memory()), ["--threshold", "20"], 2, "has no unit"),
        (
            lambda: record(made_up.memory(), clock="instructions"),
            [],
            2,
            "clock was host, is instructions",
        ),
        (lambda: record(made_up.memory(), target="other"), [], 2, "--allow-unlike"),
        (
            lambda: record(made_up.memory(), clock="board"),
            ["--allow-unlike"],
            0,
            "times are not compared",
        ),
        (lambda: record(made_up.skipped("footprint")), [], 4, "incomplete"),
    ],
)
def test_the_command_s_exit_code(cli, tmp_path, new, options, code, message):
    for name, made in (("old", record(made_up.memory())), ("new", new())):
        (tmp_path / name).mkdir()
        (tmp_path / name / "record.json").write_text(made.model_dump_json())
    exit_code, output = cli("compare", tmp_path / "old", tmp_path / "new", *options)
    assert (exit_code, message in output) == (code, True), output


def test_a_run_that_regresses_against_its_baseline_fails(cli, bench):
    out = bench.folder / "out"

    def run(size, *options):
        scenario = {
            "kind": "memory",
            "args": f"hold={size} say=READY serve",
            "limits": {"peak_rss": "10 MiB"},
        }
        return cli("run", bench.write(scenario), "--target", "local", "--out", out, *options)

    assert run(2 * MIB)[0] == 0
    assert run(2 * MIB, "--baseline", out)[0] == 0
    code, output = run(3 * MIB, "--baseline", out)
    assert (code, "REGRESSION s1 peak_rss" in output) == (1, True), output
    assert "regressed against its baseline" in (out / "report.html").read_text()
    assert 'failures="1"' in (out / "junit.xml").read_text()
    assert cli("verify", out)[0] == 0
    assert run(4 * MIB, "--baseline", out, "--threshold", "50 %")[0] == 0


@pytest.mark.needs("qemu")
def test_a_slowdown_of_1_percent_is_seen_on_the_instruction_clock(cli, bench):
    def run(name, iterations):
        scenario = {
            "kind": "startup",
            "cache": "warm",
            "runs": 3,
            "limits": {"startup_p95": "10 s"},
        }
        suite = bench.write(
            scenario, target="qemu-a7-exact", args=f"spin={iterations} say=READY serve"
        )
        assert run_suite(suite, "qemu-a7-exact", bench.folder / name).code == 0
        return bench.folder / name

    first = run("first", 3_000_000)
    again = run("again", 3_000_000)
    slower = run("slower", 3_030_000)
    assert cli("compare", first, again)[0] == 0
    assert cli("compare", first, slower)[0] == 1
    assert cli("compare", slower, first)[0] == 0
