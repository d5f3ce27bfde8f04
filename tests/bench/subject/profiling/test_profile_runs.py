"""Profiles of a subject whose time is spent in known functions."""

import errno
import shutil
from dataclasses import replace
from statistics import fmean

import pytest

from hilbench._probe.program import probe_sources
from hilbench._record.profile import Profile
from hilbench._subject.profiling import plan, profiler
from hilbench_toolchain.compiler import compile_static
from support.bench import HOST_ARCH, Bench, in_process
from support.profiled import profiled

EXACT = "qemu-a7-exact"
ARCHES = {"local": HOST_ARCH, "qemu-a53-exact": "aarch64", "qemu-riscv64-exact": "riscv64"}
NEVER = 1e9  # seconds; the host's speed must not decide how many samples there are


def take(bench, target, scenarios, *, samples=4000, effort=None, helper=None, **defines):
    """Each scenario is a mapping by its name. Its `request` is the one line of its requests."""
    listed = []
    for name, settings in scenarios.items():
        scenario = {"name": name, "kind": "startup", "runs": 1, "profile": True} | settings
        if "request" in scenario:
            (bench.folder / name).write_text(scenario.pop("request") + "\n")
            del scenario["runs"]
            scenario = {"repeat": 10} | scenario | {"kind": "latency", "requests": name}
        listed.append(scenario)
    arch = ARCHES.get(target, "armv7")
    shutil.copy(profiled(arch, **helper or {}), bench.folder / "helper")
    changes = {"samples": samples, "stacks": 400, "host_time": NEVER} | (effort or {})
    with pytest.MonkeyPatch.context() as patch:
        for name, usual in plan.EFFORTS.items():
            patch.setitem(plan.EFFORTS, name, replace(usual, **changes))
        patch.setattr(profiler, "_COUNTED_STARTS", 1)
        binary = str(profiled(arch, **defines))
        return bench.run(*listed, target=target, binary=binary, files=["helper"])


def profile_of(scenario):
    assert "profile" in scenario["details"], scenario["details"]
    return Profile(**scenario["details"]["profile"])


def share(profile, *calls):
    """Of the time, in stacks that have these functions in this order and end with the last."""
    seconds = 0
    for stack in profile.stacks:
        names = [profile.functions[index].name for index in stack.calls]
        rest = iter(names)
        if names[-1] == calls[-1] and all(name in rest for name in calls):
            seconds += stack.seconds
    return seconds / profile.seconds


def near(expected, points=2):
    return pytest.approx(expected, abs=points / 100)


def notes_on_profile(scenario):
    return [note for note in scenario["details"]["notes"] if "profile" in note]


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    start = "outer=1500000 mix=1,500000 calls=4000 sleep=20 thread mix=1,0,1000000"
    scenarios = {
        "split": {
            "args": "mix=1,0,0,500000",
            "request": "mix=100,3000,1000",
            "limits": {"latency_p50": "100 us"},
        },
        "start": {"args": f"{start} fork mix=1,0,0,1000000 exec mix=1,0,0,0,1000000 exit"},
        "cached": {"request": "mix=1,0,30000 first=10 mix=1,90000", "warmup": 0},
        "brief": {"request": "mix=1,30000,10000 exit", "via": "process", "ready": None},
        "clients": {
            "args": "listen=socket",
            "socket": "socket",
            "clients": 3,
            "request": "mix=1,300000,100000 first=3 mix=1,0,0,1000000",
        },
        "fragile": {"args": "unless=/tmp/starts", "request": "mix=1,1000"},
    }
    return take(Bench(tmp_path_factory.mktemp("exact")), EXACT, scenarios)


@pytest.mark.needs("qemu")
class TestOnAnExactTarget:
    def test_a_split_of_three_to_one_reads_true_without_the_start_up(self, exact):
        profile = profile_of(exact["split"])
        assert share(profile, "profiled", "main", "answer", "mix", "work_0") == near(0.745)
        assert share(profile, "work_1") == near(0.25)
        assert share(profile, "work_2") == 0
        assert profile.per == "request"
        assert "instruction clock (emulated)" in profile.source

    def test_the_seconds_are_those_of_an_undisturbed_request(self, exact):
        instructions = exact["split"]["measurements"]["request_instructions"]["value"]
        assert profile_of(exact["split"]).seconds == pytest.approx(instructions / 1e9, rel=1e-4)

    def test_a_broken_limit_still_gets_its_profile(self, exact):
        assert exact["split"]["verdict"] == "fail"
        assert profile_of(exact["split"]).notes == []

    def test_a_start_covers_threads_children_and_the_kernel(self, exact):
        profile = profile_of(exact["start"])
        unit = share(profile, "work_0") / 2  # a million turns
        assert unit > 0.15
        assert share(profile, "outer", "work_0") == near(1.5 * unit, points=3)
        assert share(profile, "profiled", "obey", "work_1") == near(unit)
        assert share(profile, "profiled", "work_2") == near(unit)
        assert share(profile, "helper", "main", "work_3") == near(unit)
        assert share(profile, "main", "call_kernel", "[kernel]") > 0.005

    def test_a_sleep_is_in_a_note_and_in_no_function(self, exact):
        profile = profile_of(exact["start"])
        assert profile.seconds < exact["start"]["measurements"]["startup_median"]["value"] - 0.02
        assert any("is not the subject's CPU time" in note for note in profile.notes)

    def test_requests_are_not_repeated_where_later_ones_cost_less(self, exact):
        assert share(profile_of(exact["cached"]), "work_0") == near(0.73, points=3)

    def test_a_process_for_each_request(self, exact):
        profile = profile_of(exact["brief"])
        work_0, work_1 = share(profile, "main", "work_0"), share(profile, "main", "work_1")
        assert work_0 / (work_0 + work_1) == near(0.75, points=3)
        assert share(profile, "[kernel]") > 0.3

    def test_several_clients_without_their_warm_up(self, exact):
        profile = profile_of(exact["clients"])
        assert share(profile, "work_0") == near(0.74)
        assert share(profile, "work_2") == 0
        assert profile.seconds == pytest.approx(1.6e-3, rel=0.05)  # four instructions a turn

    def test_a_subject_that_fails_only_while_sampled_passes_with_a_note(self, exact):
        assert exact["fragile"]["verdict"] == "pass"
        assert "profile" not in exact["fragile"]["details"]
        (note,) = notes_on_profile(exact["fragile"])
        assert note.startswith("There is no profile: while it was sampled, the subject exited")

    def test_the_record_verifies(self, exact):
        assert in_process("verify", exact.folder)[0] == 0


@pytest.mark.parametrize("target", ["qemu-a53-exact"])
def test_a_tight_link_gets_fewer_stacks_and_the_same_shares(bench, target):
    scenario = {"request": "outer=3000000 mix=1,1000000", "repeat": 4}
    effort = {"link_budget": 200_000, "stacks": 4000}
    profile = profile_of(take(bench, target, {"s": scenario}, effort=effort).scenario)
    assert share(profile, "main", "outer", "work_0") == near(0.75, points=5)
    assert profile.notes == []


@pytest.mark.needs("qemu")
@pytest.mark.parametrize("target", ["qemu-riscv64-exact", "qemu-a53-exact/armv7"])
def test_callers_are_found_on_other_machines(bench, target):
    scenario = {"request": "outer=3000000 mix=1,1000000 calls=1000", "repeat": 2}
    profile = profile_of(take(bench, target, {"s": scenario}, samples=2000).scenario)
    outer, direct = (share(profile, "main", name, "work_0") for name in ("outer", "mix"))
    assert outer / (outer + direct) == near(0.75, points=5)
    assert outer + direct > 0.8
    assert share(profile, "main", "[kernel]") > 0


@pytest.mark.needs("qemu")
def test_compare_names_the_function_that_adds_a_hundredth(tmp_path_factory):
    folders = []
    for defines in ({}, {"GUILTY": 3, "EXTRA": 10, "PADDING": 1236}):
        scenario = {"request": "mix=1000,300,300,250,20,130", "repeat": 30}
        bench = Bench(tmp_path_factory.mktemp("build"))
        folders.append(take(bench, EXACT, {"s": scenario}, samples=50_000, **defines).folder)
    _, output = in_process("compare", *folders)
    assert next(word for word in output.split() if word.startswith("work_")) == "work_3"


def user_seconds(scenario):
    """Of the mean measured request, outside the kernel."""
    return (
        fmean(scenario["samples"]["latency"])
        - scenario["details"]["time_spent"]["latency"]["in_kernel"]
    )


@pytest.mark.parametrize("target", ["sim-h3"])
def test_a_simulated_board_gives_simulated_time(bench, target):
    """`chase` has a hundredth of the instructions. The helper has other code at its addresses."""
    chase, work = "chase=5000", "mix=1,250000"
    scenarios = {
        "alone": {"args": "shuffle", "request": work, "profile": False},
        "both": {"args": "shuffle", "request": f"{chase} {work}"},
        "child": {"request": f"{work} exec mix=1,0,750000 exit", "repeat": 2},
    }
    result = take(bench, target, scenarios, samples=500, helper={"PADDING": 64})

    alone, both = user_seconds(result["alone"]), user_seconds(result["both"])
    profile = profile_of(result["both"])
    chasing, working = share(profile, "main", "chase"), share(profile, "work_0")
    assert 0.7 < 1 - alone / both < 0.85
    assert chasing / (chasing + working) == near(1 - alone / both)
    assert (chasing + working) * profile.seconds == pytest.approx(both, rel=0.04)
    assert "simulated" in profile.source
    child = profile_of(result["child"])
    ratio = share(child, "helper", "work_1") / share(child, "profiled", "work_0")
    assert ratio == pytest.approx(3, rel=0.02)


@pytest.fixture
def refusing_kernel(monkeypatch, request):
    sources = [*probe_sources(), request.path.with_name("refusing_kernel.c")]
    probe = compile_static("refused-probe", sources, HOST_ARCH, ["-Dsyscall=refusing_syscall"])
    monkeypatch.setattr("hilbench._targets.local.probe_program", lambda arch: probe)
    return lambda number: monkeypatch.setenv("PERF_ERRNO", str(number))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "advice"),
    [(errno.ENOSYS, "CONFIG_PERF_EVENTS"), (errno.EACCES, "perf_event_paranoid")],
)
def test_a_kernel_that_refuses_gives_a_note(bench, refusing_kernel, number, advice):
    refusing_kernel(number)
    result = take(bench, "local", {"s": {"request": "nothing"}})
    assert result.scenario["verdict"] == "pass"
    (note,) = notes_on_profile(result.scenario)
    assert advice in note


@pytest.mark.slow
def test_user_time_alone_is_not_stretched_over_the_kernels(bench, refusing_kernel, monkeypatch):
    refusing_kernel(errno.EACCES)
    monkeypatch.setenv("PERF_USER_ONLY", "1")
    result = take(bench, "local", {"s": {"request": "mix=1,1000000 calls=3000"}}, samples=300)
    if any("perf events" in note for note in notes_on_profile(result.scenario)):
        pytest.skip("this host has no perf events")
    profile = profile_of(result.scenario)
    assert share(profile, "[kernel]") == 0
    assert share(profile, "main", "work_0") > 0
    assert any("Time in the kernel is left out" in note for note in profile.notes)


@pytest.mark.slow
def test_the_switch_is_not_among_the_settings_that_are_compared(tmp_path_factory):
    settings = []
    for is_on in (False, True):
        scenarios = {"s": {"cache": "warm", "profile": is_on}}
        bench = Bench(tmp_path_factory.mktemp("run"))
        settings.append(take(bench, "local", scenarios, samples=1).scenario["settings"])
    assert settings[0] == settings[1]
