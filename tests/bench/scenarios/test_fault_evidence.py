"""`survives` needs evidence that the subject met the fault, and that a result was compared."""

import json
import random

import pytest

from support.bench import KIB, MIB

BEFORE, AFTER, CORRUPT, BAD_BLOCK = (
    "truncated-before-start",
    "truncated-after-ready",
    "corrupted",
    "read-error",
)
ASKED = {"kind": "fault", "requests": "requests.txt"}


@pytest.fixture(autouse=True)
def _model(bench):
    (bench.folder / "model.bin").write_bytes(random.Random(0).randbytes(64 * KIB))


def on_file(fault, args, **settings):
    return (
        ASKED
        | {"name": f"{fault}: {args}", "fault": fault, "file": "model.bin", "args": args}
        | settings
    )


def verdicts(result):
    return {each["name"]: each["verdict"] for each in result.record["scenarios"]}


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_a_subject_that_never_needed_the_damaged_bytes_is_skipped(bench, target):
    """The file is small enough for one touch to bring all its pages in."""
    ways = [
        "open=model.bin",
        "head=model.bin",
        "map=model.bin first=1",
        "populate=model.bin first=1",
    ]
    pairs = [(fault, way) for fault in (BEFORE, AFTER, CORRUPT) for way in ways]
    if target != "local":
        pairs += [(BAD_BLOCK, way) for way in ways[:3]]  # populating a bad block hangs
    scenarios = [on_file(fault, f"{way} say=READY serve echo") for fault, way in pairs]
    scenarios.append(
        on_file(AFTER, "map=model.bin sum say=READY serve first=1")
    )  # a checksum is no copy
    result = bench.run(*scenarios, target=target)
    assert verdicts(result) == dict.fromkeys(verdicts(result), "skipped"), result.output
    assert all("never read" in each["reason"] for each in result.record["scenarios"])


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_a_subject_that_met_the_fault_and_came_through_passes(bench, cli, target):
    scenarios = [
        on_file(AFTER, "stream=model.bin say=READY serve sum"),
        on_file(AFTER, "map=model.bin copy say=READY serve sum"),
        on_file(AFTER, "map=model.bin copy=1 say=READY serve sum"),
        on_file(AFTER, "catch=mend map=model.bin say=READY serve walk=65536 echo"),
        on_file(AFTER, "say=READY serve in-child pread=model.bin echo"),
        on_file(BEFORE, "map=model.bin say=READY serve walk=65536 echo"),
        on_file(CORRUPT, "map=model.bin say=READY serve walk=65536 echo"),
        on_file(CORRUPT, "load=model.bin say=READY serve echo"),
        *(
            [on_file(BAD_BLOCK, "pread=model.bin say=READY serve echo")]
            if target != "local"
            else []
        ),
    ]
    result = bench.run(*scenarios, target=target)
    assert verdicts(result) == dict.fromkeys(verdicts(result), "pass"), result.output
    assert {
        (each["outcome"], each["details"]["exposure"]["compared"])
        for each in result.record["scenarios"]
    } == {("survives", 5)}
    assert cli("verify", result.folder)[0] == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"args": "load=model.bin say=READY serve sum"},
        {"args": "load=model.bin say=READY say=loaded hang"},
        {"args": "load=model.bin say=welcome serve sum", "ready": None},
        {"args": "load=model.bin create=result", "ready": None},
        {"args": "load=model.bin say=READY serve say=", "requests": "requests.txt"},
        {
            "args": "load=model.bin say=READY serve sum",
            "requests": "requests.txt",
            "answer": "([a-z]*)",
        },
    ],
    ids=[
        "no requests",
        "a banner",
        "a banner for a ready line",
        "no output",
        "empty replies",
        "an empty capture",
    ],
)
def test_with_no_result_to_compare_it_is_skipped(bench, settings):
    scenario = {"kind": "fault", "fault": CORRUPT, "file": "model.bin"}
    settings = dict(settings)
    result = bench.run(
        scenario | {key: settings.pop(key) for key in ("requests", "answer") if key in settings},
        **settings,
    )
    assert (result.code, "no result to compare" in result.scenario["reason"]) == (4, True), (
        result.output
    )


def test_a_run_that_differs_is_judged_without_further_evidence(bench):
    result = bench.run(
        on_file(BEFORE, "if-short=model.bin exit=1 say=READY serve echo"),
        on_file(BEFORE, "if-short=model.bin segv say=READY serve echo say=log"),
        on_file(BEFORE, "say=READY serve say=OK load=model.bin sum"),
    )
    assert [each["outcome"] for each in result.record["scenarios"]] == [
        "refuses",
        "crashes",
        "corrupts",
    ]


@pytest.mark.needs("qemu")
def test_a_cap_must_be_within_the_target_s_ram(bench):
    caps = (ASKED | {"fault": "memory-cap", "cap": cap} for cap in ("1 GiB", "64 MiB"))
    result = bench.run(*caps, args="say=READY serve echo", target="qemu-a7")
    assert [each["verdict"] for each in result.record["scenarios"]] == ["skipped", "pass"]
    assert "lower `cap`" in result["s1"]["reason"]


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_the_working_directory_can_be_full_and_keeps_its_files(bench, target):
    ways = {
        "pool=pool": "crashes",
        "safe-pool=pool": "refuses",
        "in-child safe-pool=pool remove=pool": "survives",
        "create=empty": "survives",
    }
    scenarios = [
        ASKED
        | {
            "fault": "tmpfs-full",
            "folder": ".",
            "args": f"{way} load=model.bin say=READY serve sum",
        }
        for way in ways
    ]
    result = bench.run(*scenarios, target=target)
    assert [each["outcome"] for each in result.record["scenarios"]] == list(ways.values()), (
        result.output
    )
    assert list(verdicts(result).values()) == ["fail", "pass", "pass", "skipped"]


@pytest.mark.needs("qemu")
def test_a_cap_must_have_room_for_files_that_it_cannot_count(bench, monkeypatch):
    (bench.folder / "model.bin").write_bytes(bytes(8 * MIB))
    subject = {"args": "map=model.bin say=READY serve walk=4096 echo", "target": "qemu-a7"}
    assert bench.run(ASKED | {"fault": "memory-cap", "cap": "4 MiB"}, **subject).code == 0
    monkeypatch.setattr("hilbench._targets.qemu.QemuTarget.workdirs", ["/tmp"])
    floor = ASKED | {
        "kind": "memory-floor",
        "resolution": "4 MiB",
        "limits": {"smallest_cap": "6 MiB"},
    }
    caps = (ASKED | {"fault": "memory-cap", "cap": cap} for cap in ("4 MiB", "12 MiB"))
    result = bench.run(*caps, floor, **subject)
    assert list(verdicts(result).values()) == ["skipped", "pass", "skipped"], result.output
    assert "set `workdir` to a disk" in result["s1"]["reason"]


@pytest.mark.needs("qemu")
def test_what_the_control_left_behind_is_not_taken_for_a_refusal(bench):
    args = "pid-file=/tmp/app.pid load=model.bin say=READY serve sum"
    latency = ASKED | {"kind": "latency", "repeat": 1, "limits": {"latency_max": "20 s"}}
    scenarios = on_file(CORRUPT, args), latency, latency | {"teardown": "rm /tmp/app.pid"}
    result = bench.run(*scenarios, args=args, target="qemu-a7")
    assert list(verdicts(result).values()) == ["skipped", "skipped", "pass"], result.output
    assert "`teardown`" in result["s2"]["reason"]


def test_a_record_that_has_lost_its_evidence_does_not_verify(bench, cli):
    result = bench.run(on_file(AFTER, "load=model.bin say=READY serve sum"))
    record = result.record
    del record["scenarios"][0]["details"]["exposure"]
    (result.folder / "record.json").write_text(json.dumps(record))
    assert "recorded as pass, but the samples give error" in cli("verify", result.folder)[1]
