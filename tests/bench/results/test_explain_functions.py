"""A comparison names the functions that account for a change in time, and no others."""

import random

import pytest

from hilbench._judging.attribution.functions import attribute_to_functions
from hilbench._judging.attribution.renames import source_name
from hilbench._results.comparison import compare
from support import made_up
from support.made_up_changes import MS, held_to, profile, profiled_run
from support.reading import terminal

USUAL = {"matmul": 60, "softmax": 30, "parse": 10}


def explained(old, new):
    [explanation] = compare(old, new).explanations
    return explanation


def shares(explanation):
    return [(each.name, round(each.share, 2)) for each in explanation.contributions]


def test_the_largest_comes_first_and_a_scenario_is_explained_once():
    old, new = profiled_run(USUAL), profiled_run({"matmul": 63, "softmax": 39, "parse": 8})
    assert len([each for each in compare(old, new).changes if each.verdict == "regression"]) == 3
    explanation = explained(old, new)
    assert shares(explanation) == [("softmax", 0.9), ("matmul", 0.3), ("parse", -0.2)]
    assert (explanation.measurement, explanation.caveats) == ("startup_median", [])
    text = " ".join(terminal(held_to(old, new)).split())
    assert "(CPU time for each start; emulated, instruction clock)" in text
    assert "softmax my-app 30 ms 39 ms +9 ms 90 %" in text


def test_an_improvement_is_explained_and_no_change_is_not():
    assert shares(explained(profiled_run(USUAL), profiled_run(USUAL | {"matmul": 40}))) == [
        ("matmul", 1)
    ]
    reshuffled = profiled_run({"matmul": 30, "softmax": 60, "parse": 10})
    assert compare(profiled_run(USUAL), reshuffled).explanations == []


def test_a_function_may_be_new_or_gone():
    new = profiled_run({"matmul": 60, "softmax": 30, "parse_json": 30})
    text = " ".join(terminal(held_to(profiled_run(USUAL), new)).split())
    assert "parse_json (new) my-app 0 30 ms +30 ms 150 % parse (gone) my-app 10 ms 0" in text


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("dot.constprop.0.isra.0", "dot"),
        ("dot.part.12", "dot"),
        ("dot.cold", "dot"),
        ("dot.llvm.8812734", "dot"),
        ("ns::dot(int) [clone .isra.0] [clone .cold]", "ns::dot(int)"),
        ("core::fmt::write::h0123456789abcdef", "core::fmt::write"),
        ("memcpy@@GLIBC_2.4", "memcpy"),
        ("memcpy@plt", "memcpy@plt"),
        ("main.partition", "main.partition"),
        ("conv3x3", "conv3x3"),
    ],
)
def test_only_what_a_compiler_adds_is_taken_off_a_name(symbol, name):
    assert source_name(symbol) == name


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"dot.isra.0": 50}, {"dot.constprop.1": 20, "dot.part.0": 30}),
        ({("[unknown]", "libblas.so.3.9"): 50}, {("[unknown]", "libblas.so.3.11"): 50}),
        ({("dot", "libblas.so.3"): 50}, {("dot", "libopenblas.so.0"): 50}),
        ({("0x1f00", "libz.so"): 50}, {("0x2200", "libz.so"): 20, ("libz.so+0x40", "libz.so"): 30}),
        ({("inflate", "libz.so"): 20, ("crc", "libz.so"): 30}, {("[unknown]", "libz.so"): 50}),
        (
            {("inflate", "libz.so"): 20, ("[unknown]", "libz.so"): 30},
            {("inflate", "libz.so"): 20, ("crc", "libz.so"): 30},
        ),
    ],
)
def test_code_that_only_changed_its_name_is_not_blamed(before, after):
    old, new = profiled_run(USUAL | before), profiled_run(USUAL | after | {"parse": 15})
    assert shares(explained(old, new)) == [("parse", 1)]


def test_a_stripped_program_is_followed_to_its_new_file_name():
    old = profiled_run({("[unknown]", "my-app"): 50, ("memcpy", "libc.so.6"): 50})
    new = profiled_run({("[unknown]", "gateway"): 60, ("memcpy", "libc.so.6"): 50})
    new.subject.files[0].name = "gateway"
    explanation = explained(old, new)
    assert (shares(explanation), explanation.caveats) == ([("[no symbols]", 1)], ["no_symbols"])


def test_sampling_noise_is_not_named_and_a_real_change_is():
    rng = random.Random(1)
    usual = {f"f{rank}": 100 / rank for rank in range(1, 41)}
    wrongly_named = 0
    for _ in range(20):
        old, new = profile(usual, 1000, rng), profile(usual | {"f9": 70}, 3000, rng)
        first, *others = attribute_to_functions(old, new, 59 * MS, steadiness=0).contributions
        assert first.name == "f9"
        wrongly_named += len(others)
    assert wrongly_named <= 1


def test_too_few_samples_name_nothing_and_say_so():
    old = profiled_run(USUAL, sample_count=200)
    explanation = explained(old, profiled_run(USUAL | {"matmul": 62}))
    assert (explanation.contributions, explanation.caveats) == ([], ["too_few_samples"])


def test_a_sleep_is_not_put_down_to_a_function():
    new = profiled_run(USUAL | {"parse": 15}, asleep=45)
    explanation = explained(profiled_run(USUAL), new)
    assert (shares(explanation), explanation.caveats) == ([("parse", 0.1)], ["not_cpu_time"])


def test_a_sleep_is_not_suspected_where_the_profiles_are_too_coarse_to_tell():
    old, new = (profiled_run(USUAL, asleep=time, sample_count=100) for time in (0, 2))
    assert explained(old, new).caveats == ["too_few_samples"]


def test_throughput_and_instructions_are_explained_as_the_time_of_a_request():
    def serving(parse):
        functions = USUAL | {"parse": parse}
        total = sum(functions.values())
        samples = {"latency": [total * MS] * 100, "request_instructions": [total * 10**6] * 100}
        plan = made_up.scenario("latency", "replies")
        result = made_up.judged(plan, {"profile": profile(functions)}, samples=samples)
        return made_up.record(result, clock="instructions")

    for name in ("throughput", "request_instructions"):
        old, new = serving(10), serving(30)
        old.scenarios[0].measurements = {name: old.scenarios[0].measurements[name]}
        explanation = explained(old, new)
        assert (explanation.measurement, shares(explanation)) == (name, [("parse", 1)])


def test_a_change_in_the_tail_is_called_that():
    old = profiled_run(USUAL, samples=[0.1] * 300)
    new = profiled_run(USUAL, samples=[0.1, 0.1, 0.1, 0.1, 0.5] * 60)
    explanation = explained(old, new)
    assert (explanation.measurement, explanation.contributions) == ("startup_p95", [])
    assert "only in the tail" in terminal(held_to(old, new))


def test_the_drift_of_a_hosts_speed_is_not_put_down_to_a_function():
    new = profiled_run({"matmul": 70, "softmax": 35, "parse": 110}, clock="host")
    assert [name for name, _ in shares(explained(profiled_run(USUAL, clock="host"), new))] == [
        "parse"
    ]


@pytest.mark.parametrize(
    ("profiled", "advice"),
    [
        ((), "add `profile: true` and run both builds again"),
        ((0,), "This run has no profile"),
        ((1,), "The earlier run has no profile"),
    ],
)
def test_it_says_how_to_get_a_missing_profile_and_the_verdicts_are_the_same(profiled, advice):
    runs = [profiled_run(USUAL), profiled_run(USUAL | {"parse": 20})]
    with_profiles = compare(*runs)
    for index in {0, 1} - {*profiled}:
        runs[index].scenarios[0].details.profile = None
    assert terminal(held_to(*runs)).count(advice) == 1
    assert runs[1].baseline.changes == with_profiles.changes


def test_asking_for_a_profile_does_not_make_two_runs_unlike():
    old, new = (made_up.record(made_up.startup([0.1] * 20)) for _ in range(2))
    old.scenarios[0].settings["profile"], new.scenarios[0].settings["profile"] = False, True
    assert compare(old, new).notes == []
