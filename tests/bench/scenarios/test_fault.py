import pytest

from support.bench import ROOT, run_suite


def fault(name, **settings):
    file = {"file": "model.bin"} if "truncated" in name else {}
    return {"kind": "fault", "fault": name, "requests": "requests.txt", **file} | settings


BEFORE, AFTER, FULL = "truncated-before-start", "truncated-after-ready", "tmpfs-full"
OUTCOMES = [
    (AFTER, "map=model.bin say=READY serve sum", "crashes"),
    (AFTER, "wrap map=model.bin say=READY serve sum", "crashes"),
    (AFTER, "load=model.bin say=READY serve sum", "survives"),
    (AFTER, "say=READY serve if-short=model.bin hang echo", "hangs"),
    (AFTER, "say=READY serve echo end if-short=model.bin hang", "hangs"),
    (AFTER, "say=READY serve if-short=model.bin exit=1 echo", "stops"),
    (AFTER, "say=READY serve if-short=model.bin part=ERROR echo", "stops"),
    (AFTER, "say=READY serve if-short=model.bin exit=0 echo", "corrupts"),
    (AFTER, "say=READY serve load=model.bin sum if-short=model.bin exit=1", "corrupts"),
    (BEFORE, "load=model.bin say=READY serve sum", "corrupts"),
    (BEFORE, "if-short=model.bin exit=1 say=READY serve echo", "refuses"),
    (BEFORE, "if-short=model.bin exit=0 say=READY serve echo", "corrupts"),
    (BEFORE, "if-short=model.bin raise=15 say=READY serve echo", "crashes"),
    (FULL, "pool=/dev/shm/pool say=READY serve sum", "crashes"),
    (FULL, "safe-pool=/dev/shm/pool say=READY serve sum", "refuses"),
]


@pytest.mark.parametrize(("name", "args", "outcome"), OUTCOMES)
def test_outcome(bench, name, args, outcome):
    result = bench.run(fault(name), args=args, error_reply="^ERROR", timeout="2 s")
    assert result.scenario["outcome"] == outcome, result.output
    assert result.code == (0 if outcome in ("survives", "refuses", "stops") else 1)
    assert (bench.folder / "model.bin").stat().st_size == 65536


@pytest.mark.parametrize(
    ("args", "outcome"),
    [
        ("load=model.bin sum", "corrupts"),
        ("if-short=model.bin exit=0 say=done", "corrupts"),
        ("warn=checking if-short=model.bin exit=1 say=done", "refuses"),
        ("say=first if-short=model.bin exit=1 say=second", "stops"),
        ("load=model.bin say=done", "survives"),
    ],
)
def test_outcome_of_a_program_that_runs_to_its_end(bench, args, outcome):
    scenario = {"kind": "fault", "fault": BEFORE, "file": "model.bin"}
    assert bench.run(scenario, args=args, ready=None).scenario["outcome"] == outcome


@pytest.mark.needs("qemu")
def test_a_crash_in_the_guest_fails_and_says_where(bench):
    result = bench.run(fault(AFTER), args="map=model.bin say=READY serve sum", target="qemu-a7")
    assert result.code == 1
    crash = result.scenario["details"]["crash"]
    assert (crash["signal"], crash["si_code"], crash["offset"]) == ("SIGBUS", "BUS_ADRERR", 0x8000)
    assert (
        "SIGBUS at offset 0x8000 of model.bin, past the end of the file (BUS_ADRERR)"
        in result.output
    )


def test_a_control_that_fails_gives_no_outcome_even_if_a_crash_is_expected(bench):
    result = bench.run(fault(AFTER, expect="crashes"), args="map=model.bin say=READY serve segv")
    assert (result.code, result.scenario["outcome"]) == (1, None)
    assert "control" in result.scenario["reason"]


@pytest.mark.parametrize("name", [BEFORE, AFTER, FULL])
def test_a_fault_that_the_subject_never_meets_is_skipped(bench, name):
    result = bench.run(fault(name), args="say=READY serve echo")
    assert (result.code, result.record["verdict"], result.scenario["verdict"]) == (
        4,
        "incomplete",
        "skipped",
    )
    assert "not exercised" in result.scenario["reason"]


def test_a_subject_that_has_ended_cannot_survive_a_later_fault(bench):
    scenario = {"kind": "fault", "fault": AFTER, "file": "model.bin"}
    assert bench.run(scenario, args="map=model.bin say=READY").scenario["verdict"] == "skipped"


def test_replies_that_always_vary_are_not_blamed_on_the_fault(bench):
    args = "load=model.bin say=READY serve clock"
    assert bench.run(fault(AFTER), args=args).scenario["verdict"] == "skipped"
    assert bench.run(fault(AFTER, answer=r"^\w+"), args=args).scenario["outcome"] == "survives"


@pytest.mark.needs("qemu")
def test_the_sigbus_suite_sees_real_deaths_in_the_guest(tmp_path):
    result = run_suite(ROOT / "scenarios/sigbus.yaml", "qemu-a7", tmp_path)
    assert result.code == 0, result.output
    crashes = [
        scenario["details"]["crash"]
        for scenario in result.record["scenarios"]
        if scenario["outcome"] == "crashes"
    ]
    assert [(crash["signal"], crash["si_code"]) for crash in crashes] == [
        ("SIGBUS", "BUS_ADRERR")
    ] * 13
