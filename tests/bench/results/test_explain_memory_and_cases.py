"""A comparison lists the mappings and the cases that changed, and `verify` checks the lists."""

import csv

import pytest

from hilbench._judging.findings import Findings
from hilbench._record.details import MappingUse
from hilbench._results.baseline import Baseline
from hilbench._results.comparison import compare
from hilbench._results.folder import ResultFolder
from hilbench._results.record_files import read_record
from hilbench._scenarios.error_rates import add_errors
from hilbench._scenarios.kept_answers import MOST_CASES, MOST_CHARACTERS, Scored, keep_answers
from hilbench._scenarios.kept_mappings import keep_mappings
from support import made_up
from support.bench import Bench, in_process
from support.forgery import forge
from support.made_up import KIB, MIB
from support.made_up_changes import held_to
from support.reading import terminal


def mapping(name, size):
    return MappingUse(name=name, access="rw-p", size=size, rss=size, pss=size, anonymous=size)


def holding(*sizes, peak=None):
    result = made_up.memory(peak or sum(size for _, size in sizes))
    result.details.mappings = keep_mappings(mapping(*each) for each in sizes)
    return made_up.record(result)


def moved(old, new):
    [explanation] = compare(old, new).explanations
    changes = [(each.name, each.new - each.old) for each in explanation.contributions]
    return changes, explanation.caveats


def test_mappings_are_paired_across_work_folders_versions_and_random_names():
    old = holding(
        ("/tmp/a/model.bin", 4 * MIB),
        ("/lib/libblas.so.3.9", MIB),
        ("/tmp/tmpQx (deleted)", MIB),
        ("[heap]", MIB),
        ("", MIB),
    )
    new = holding(
        ("/tmp/b/model.bin", 4 * MIB),
        ("/lib/libblas.so.3.11", MIB + 60 * KIB),
        ("/tmp/tmpZy (deleted)", MIB),
        ("[heap]", 2 * MIB),
        ("", MIB),
        ("", 2 * MIB),
    )
    assert moved(old, new) == ([("[anonymous]", 2 * MIB), ("[heap]", MIB)], [])
    assert "[heap] 1 MiB 2 MiB +1 MiB 33 %" in " ".join(terminal(held_to(old, new)).split())


def test_a_leak_of_many_small_mappings_is_kept_in_a_small_record():
    files = [(f"/data/part{number}", 8 * KIB) for number in range(500)]
    new = holding(*files, *[("", 4 * KIB)] * 1000)
    kept = new.scenarios[0].details.mappings
    assert (len(kept), sum(each.rss for each in kept)) == (401, 8000 * KIB)
    [(name, growth)], _ = moved(holding(*files), new)
    assert (name, growth) == ("[anonymous]", 4000 * KIB)


def test_mappings_that_do_not_account_for_the_change_say_so():
    old = holding(("[heap]", MIB))
    assert moved(old, holding(("[heap]", MIB), peak=4 * MIB)) == ([], ["not_at_peak"])
    assert moved(old, holding(peak=4 * MIB)) == ([], ["no_mappings"])


def test_the_answers_that_are_kept_are_bounded_and_the_wrong_ones_come_first():
    respelled = [Scored("a", "On", "on", is_right=True)] * MOST_CASES
    exact, wrong = Scored("b", "on", "on", is_right=True), Scored("c", "on", None, is_right=False)
    kept = keep_answers([*respelled, exact, wrong])
    assert (len(kept.cases), kept.omitted, kept.cases[-1].sample) == (MOST_CASES, 1, MOST_CASES + 1)
    long = keep_answers([Scored(*["x" * 9999] * 3, is_right=False)] * 1000)
    assert (len(long.cases), long.cases[0].answer[-2:]) == (MOST_CHARACTERS // 600, "x…")


# The second build cuts each request at its first dash, and the first at its first plus.
CASES = [
    ("chatter", "none"),
    ("unlabelled", ""),
    ("good", "good"),
    *[(f"on {number}-a b", f"on {number}-a b") for number in range(30)],
    ("=1+1", "=1+1"),
    ("开灯-a b c", "开灯-a b c"),
]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Two real runs, the second of which is held to the first."""
    bench = Bench(tmp_path_factory.mktemp("builds"))
    with (bench.folder / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("input", "expected"), *CASES])
    (bench.folder / "reference.csv").write_text(
        "input,answer\n" + "".join(f"{text},{text}\n" for text, _ in CASES), encoding="utf-8"
    )
    common = {"kind": "accuracy", "dataset": "cases.csv", "reference": "reference.csv"}
    folders = []
    for held, answer in ((MIB, "^[^+]*"), (8 * MIB, "^[^-]*")):
        out = bench.folder / str(held)
        suite = bench.write(
            common | {"answer": answer, "out_of_scope": "none"},
            {"kind": "memory", "limits": {"peak_rss": "50 MiB"}},
            args=f"hold={held} say=READY serve echo",
        )
        baseline = ["--baseline", folders[0]] if folders else []
        in_process("run", suite, "--target", "local", "--out", out, *baseline)
        folders.append(out)
    return folders


def explanations(comparison):
    return {each.measurement: each for each in comparison.explanations}


@pytest.mark.slow
def test_a_real_run_names_its_mapping_and_its_cases(builds, cli):
    found = explanations(read_record(builds[1] / "record.json").baseline)
    assert found.keys() == {"accuracy", "agreement", "peak_rss"}
    assert found["peak_rss"].contributions[0].share == pytest.approx(1, abs=0.1)
    for explanation in found["accuracy"], found["agreement"]:
        assert (explanation.worse_cases, explanation.better_cases) == (31, 1)
        assert (explanation.omitted, explanation.caveats) == (12, [])
        rows = [(each.name, each.expected, each.old, each.new) for each in explanation.cases]
        assert rows[0] == ("on 0-a b", "on 0-a b", "on 0-a b", "on 0")
        assert rows[-1] == ("=1+1", "=1+1", "=1", "=1+1")
    assert cli("verify", builds[1])[0] == 0


def transcribed(*answers, keeps=True):
    """The label of each case is "a b c"."""
    findings = Findings()
    for answer in answers:
        add_errors("a b c", answer, findings)
    if keeps:
        scored = (Scored(f"{n}.wav", "a b c", a, a == "a b c") for n, a in enumerate(answers))
        findings.details.answers["correct"] = keep_answers(scored)
    plan = made_up.scenario("accuracy", "speech", {"word_error_rate": 1}, dataset="/a/cases.jsonl")
    return made_up.record(made_up.judged(plan, dict(findings.details), samples=findings.samples))


def test_an_error_rate_lists_its_largest_changes_first():
    old, new = transcribed("a b c", "a b", "a b c"), transcribed("a b", "a b c", "")
    text = " ".join(terminal(held_to(old, new)).split())
    assert "speech: word_error_rate, by case (2 cases worse, 1 better)" in text
    assert "2.wav a b c a b c (nothing) worse 0 to 3 0.wav a b c a b c a b worse 0 to 1" in text


def test_an_older_record_gives_what_it_can():
    new = held_to(transcribed("a b c", keeps=False), transcribed("a b"))
    assert "0.wav a b c (not recorded) a b worse" in " ".join(terminal(new).split())
    old, new = (made_up.record(made_up.accuracy(each)) for each in ([1, 1, 0], [1, 0, 1]))
    text = " ".join(terminal(held_to(old, new)).split())
    assert "case 2 (not recorded) (right) (wrong) worse" in text
    assert "answers.jsonl" in text


def test_cases_are_paired_in_another_checkout_but_not_from_another_data_set():
    old, new = (made_up.record(made_up.accuracy([right] * 20)) for right in (1, 0))
    for record, folder in ((old, "/a"), (new, "/b")):
        record.scenarios[0].settings["dataset"] = {"inputs": f"{folder}/cases.jsonl"}
    assert explanations(compare(old, new))["accuracy"].worse_cases == 20
    new.inputs[0].sha256 = "0" * 64
    explanation = explanations(compare(old, new))["accuracy"]
    assert (explanation.cases, explanation.caveats) == ([], ["other_cases"])


def verified(cli, tmp_path, change):
    """The exit code and output of `verify`, after `change(the record's comparison)`."""
    old, new = holding(("[heap]", MIB)), holding(("[heap]", 2 * MIB))
    old.label = "v1"
    folder = ResultFolder(tmp_path / "run")
    Baseline(tmp_path, old, None).apply(new, folder.evidence())
    folder.close(new)
    forge(folder.path, lambda record, _: change(record["baseline"]))
    return cli("verify", folder.path)


def first(comparison):
    return comparison["explanations"][0]


@pytest.mark.parametrize(
    "change",
    [
        lambda made: first(made)["contributions"][0].update(name="libc.so.6"),
        lambda made: first(made)["caveats"].append("spread_out"),
        lambda made: made["explanations"].clear(),
        lambda made: made.pop("explained_by"),
        lambda made: made.update(explained_by=99),
        lambda made: made.update(explained_by=0),
        lambda made: made.update(label="v0"),
    ],
)
def test_a_forged_explanation_does_not_verify(cli, tmp_path, change):
    assert verified(cli, tmp_path, change)[0] != 0


def test_a_comparison_from_before_explanations_verifies(cli, tmp_path):
    def as_it_was(comparison):
        for key in ("explanations", "explained_by", "label"):
            del comparison[key]

    assert verified(cli, tmp_path, as_it_was)[0] == 0
