"""How runs become builds, and what a history says of them."""

import pytest

from hilbench._record.target_info import TargetInfo
from hilbench._reports.history.text import describe
from support import made_up
from support.made_up_history import history_of, peak, run

STEP = [8, 8, 8, 9, 9, 9]


@pytest.fixture
def told(tmp_path):
    return lambda records: describe(history_of(tmp_path, records))


def runs(peaks, **fields):
    return [run(number, peak(size), **fields) for number, size in enumerate(peaks)]


def builds(history):
    (chapter,) = history.chapters
    return {build.name: len(build.runs) for build in chapter.track.builds}


def test_a_step_is_printed_with_the_build_before(told):
    assert told(runs(STEP)).splitlines() == [
        "my-app on stand-in (emulated): 6 builds, from b0 to b5",
        "STEP         At build b3, after b2",
        "             footprint peak_rss: 8 MiB to 9 MiB, +12 % (worse)",
        "",
        "WORSE: 6 runs of 6 builds. Found 1 step.",
    ]


@pytest.mark.parametrize(
    ("peaks", "word"),
    [
        ([8] * 5, "STEADY"),
        ([8] * 2, "TOO SHORT"),
        ([8, 8, 9, 9, 8, 8], "CHANGED"),
        ([8, 8, 8, 8, 9], "UNCONFIRMED"),
        ([8 + build / 10 for build in range(12)], "WORSE"),
        ([11] * 5, "FAILING"),
    ],
)
def test_the_headline(tmp_path, peaks, word):
    assert history_of(tmp_path, runs(peaks)).headline.word == word


def test_runs_of_one_build_are_one_unless_their_files_differ(tmp_path):
    records = [
        run(0, peak(8), label="a", binary="a"),
        run(1, peak(8), label="a-dirty"),
        run(2, peak(8), label="a-dirty"),
        run(3, peak(8), label="a", binary="a"),
        run(4, peak(8), label="", binary="x"),
        run(5, peak(8), label="", binary="x"),
        run(6, peak(8), label="", binary="y"),
        run(7, peak(8), label="", binary="x"),
    ]
    assert builds(history_of(tmp_path, records)) == {
        "a": 2,
        "a-dirty (2026-03-01 01:00)": 1,
        "a-dirty (2026-03-01 02:00)": 1,
        "2026-03-01 04:00": 2,
        "2026-03-01 06:00": 1,
        "2026-03-01 07:00": 1,
    }


def test_a_spike_that_was_run_three_times_is_still_no_step(told):
    repeats = [run(2.1 + n / 10, peak(9), label="x", binary="x") for n in range(3)]
    assert "STEADY" in told([*runs([8] * 6), *repeats])


def test_the_runs_of_a_single_build_are_followed_one_by_one(told):
    text = told(runs(STEP, label="v1", binary="same"))
    assert "At run v1 (2026-03-01 03:00)" in text
    assert "The subject's files are the same in both" in text
    assert "6 runs of 1 build" in text


def test_no_figure_of_a_broken_or_unfinished_run_is_used(told):
    plan = made_up.scenario("memory", "footprint", {"peak_rss": 10 * made_up.MIB})
    crashed = made_up.judged(plan, {"failure": "it crashed"}, samples={"peak_rss": [4096]})
    records = runs([8] * 10)
    records[3:7] = [
        *(run(number, crashed) for number in (3, 4)),
        *(run(number, peak(1), finished=None) for number in (5, 6)),
    ]
    records[7:] = [run(number, peak(9)) for number in (7, 8, 9)]
    text = told(records)
    assert "Found 1 step." in text
    assert "At build b7, after b2" in text
    assert "may lie in the 4 builds between" in text


@pytest.mark.slow
def test_a_blurred_step_joins_the_build_that_another_figure_places(told):
    times = [0.3 + 0.004 * (number % 3) + 0.06 * (number >= 10) for number in range(20)]
    times[9] = 0.337
    records = [
        run(number, made_up.startup([time]), peak(8 + (number >= 10)))
        for number, time in enumerate(times)
    ]
    records[9].scenarios[0].details.disturbances = ["the host was busy"]
    text = told(records)
    assert "At build b10, after b9" in text
    assert "Noise leaves it anywhere from b9 to b10" in text
    assert "The samples of b9 were disturbed: the host was busy" in text
    assert "Found 1 step." in text


def test_since_when_a_scenario_has_been_failing(told):
    outcomes = ["crashes", "stops", "stops", None, "crashes", None, "crashes"]
    error = made_up.planned(made_up.scenario("startup", "model-cut-short"), "error", "no link")
    records = [run(n, made_up.fault(each) if each else error) for n, each in enumerate(outcomes)]
    text = told([*records, run(7, made_up.fault(), label="b6", binary="binary 6")])
    assert "model-cut-short has been failing since build b4; it passed in b2" in text
    assert "not judged in the 1 build between" in text
    assert "It failed in 1 of the 2 runs of b6" in text


def test_a_failure_that_a_new_limit_began_says_so_and_a_mended_one_is_not_failing(tmp_path):
    records = [run(n, made_up.startup([0.5], limit)) for n, limit in enumerate([0.8, 0.4, 0.8])]
    text = describe(history_of(tmp_path, records[:2]))
    assert "At b1, the limit on startup_p95 changed too" in text
    assert "FAILING" not in describe(history_of(tmp_path, records))


def test_a_run_that_never_reached_its_board_is_that_boards_latest(told):
    last = run(6, made_up.skipped("footprint", "it was not run"), error="no route to the board")
    last.target, last.subject.files = TargetInfo(name="stand-in", clock="host"), []
    text = told([*runs([8] * 6), last])
    assert "7 builds" in text
    assert "The latest build, b6, did not pass\n             Reason: no route" in text


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (lambda record: setattr(record.target, "kernel", "6.12"), "the kernel changed"),
        (lambda record: record.scenarios[0].settings.update(repeat=9), "`repeat` changed"),
        (lambda record: setattr(record.scenarios[0].launch, "arguments", "0"), "arguments changed"),
    ],
)
def test_a_step_that_comes_with_another_change_says_so(told, change, phrase):
    records = runs(STEP)
    for record in records[3:]:
        change(record)
    assert f"{phrase}, so the subject may not be the cause" in told(records)


@pytest.mark.parametrize(
    "change",
    [
        lambda record: setattr(record.target, "model", "Other"),
        lambda record: setattr(record.target, "clock", "instructions"),
        lambda record: setattr(record.subject, "name", "other"),
        lambda record: setattr(record.suite, "name", "other.yaml"),
    ],
)
def test_unlike_runs_of_one_name_are_never_joined(tmp_path, change):
    records = runs(STEP)
    for record in records[3:]:
        change(record)
    history = history_of(tmp_path, records)
    assert len({chapter.track.title for chapter in history.chapters}) == 2
    assert not history.kinds


def test_settings_that_alternate_are_followed_apart(told):
    records = runs([4, 8] * 3 + [4, 9] * 3)
    for record in records[1::2]:
        record.scenarios[0].settings["repeat"] = 9
    text = told(records)
    assert "suite.yaml, settings 2 of 2: 6 builds" in text
    assert "At build b7, after b5" in text
    assert "Found 1 step." in text


def test_a_moved_checkout_is_the_same_suite(tmp_path):
    records = runs([8, 8])
    records[1].suite.name = "/ci/job-7/suite.yaml"
    assert builds(history_of(tmp_path, records)) == {"b0": 1, "b1": 1}


def test_a_label_cannot_command_the_terminal(told):
    text = told([run(0, peak(8), label="\x1b[2J\nSTEP")])
    assert "\\x1b[2J\\nSTEP" in text
