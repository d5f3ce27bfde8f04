"""Every crash is recorded, however the subject hides it, and a fault that is handled is none."""

import json
import signal

import pytest

from hilbench._probe.crash import crash_from_event
from support.bench import in_process, specimen_for

MEMORY = {"kind": "memory", "requests": "requests.txt", "limits": {"peak_rss": "10 MiB"}}
CUT = {
    "kind": "fault",
    "fault": "truncated-after-ready",
    "file": "model.bin",
    "requests": "requests.txt",
}
TARGETS = ["local", "qemu-a7"]


@pytest.mark.parametrize("target", TARGETS)
def test_an_exit_from_a_handler_is_a_crash_with_its_address_and_file(bench, target):
    ways = [
        "catch=0",
        "catch=2",
        "altstack catch=0",
        "catch=panic",
        "altstack catch=panic",
        "catch=abort",
        "catch=again",
        "catch=delegate",
    ]
    scenarios = [
        CUT | {"name": way, "args": f"{way} map=model.bin say=READY serve sum"} for way in ways
    ]
    result = bench.run(*scenarios, target=target, exit_codes=[0, 2])
    for way in ways:
        assert result[way]["outcome"] == "crashes", result.output
        crash = result[way]["details"]["crash"]
        assert (crash["signal"], crash["offset"], crash["mapping"][-9:]) == (
            "SIGBUS",
            0x8000,
            "model.bin",
        )
    assert "it caught the signal, and exited with 0" in result["catch=0"]["reason"]


@pytest.mark.parametrize("target", TARGETS)
def test_a_subject_that_handles_a_fault_and_goes_on_has_not_crashed(bench, target):
    ways = ["catch=jump", "altstack catch=jump", "catch=throw", "altstack catch=throw"]
    served = [MEMORY | {"args": f"{way} segv say=READY serve segv echo end segv"} for way in ways]
    refusing = CUT | {"fault": "truncated-before-start"}
    refusals = [
        refusing | {"args": f"{way} segv if-short=model.bin exit=1 say=READY serve echo"}
        for way in ways
    ]
    result = bench.run(*served, *refusals, target=target)
    assert result.code == 0, result.output
    assert [entry["outcome"] for entry in result.record["scenarios"][4:]] == ["refuses"] * 4


def test_a_runtime_that_works_on_after_a_fault_has_crashed_only_if_it_ends_by_naming_the_signal(
    bench,
):
    ends = {"warn=SIGSEGV": "died of SIGSEGV", "warn=no-model": "exited with 2"}
    result = bench.run(
        *(
            MEMORY
            | {"name": end, "args": f"catch=throw segv in-thread load=model.bin {end} exit=2"}
            for end in ends
        )
    )
    assert all(phrase in result[end]["reason"] for end, phrase in ends.items()), result.output


def test_a_handler_that_says_why_has_stopped_and_not_crashed(bench):
    args = "catch=explain map=model.bin warn=ERROR-early say=READY serve sum"
    result = bench.run(
        CUT | {"error_reply": "^ERROR:"},
        CUT | {"error_reply": "^ERROR-"},
        CUT,
        MEMORY
        | {"error_reply": "^ERROR:", "args": "catch=explain say=READY serve in-child segv echo"},
        args=args,
    )
    assert [entry["outcome"] for entry in result.record["scenarios"][:3]] == [
        "stops",
        "crashes",
        "crashes",
    ]
    assert result["s4"]["reason"] == "the subject printed the error 'ERROR: bad memory'"


@pytest.mark.parametrize(
    "scenario",
    [
        {"kind": "startup", "cache": "warm", "runs": 1, "limits": {"startup_max": "20 s"}},
        {"kind": "latency", "repeat": 1, "limits": {"latency_max": "20 s"}},
        {"kind": "soak", "count": 12, "limits": {"changed_answers": "0"}},
        MEMORY,
    ],
    ids=lambda scenario: scenario["kind"],
)
def test_every_kind_sees_a_hidden_crash(bench, scenario):
    hidden = {
        "say=READY serve 1:in-child 1:segv echo": (
            "0x8, where nothing is mapped (SEGV_MAPERR) in a child process"
        ),
        "say=READY serve in-child raise=6 echo": "SIGABRT",
        "catch=0 say=READY serve echo end segv": "it caught the signal, and exited with 0",
        "crash-on-term say=READY serve echo end hang": "SIGSEGV at address 0xf",
    }
    if scenario["kind"] != "memory":  # it takes the grace period to get there
        hidden.popitem()
    result = bench.run(
        *(scenario | {"requests": "requests.txt", "name": args, "args": args} for args in hidden)
    )
    for args, phrase in hidden.items():
        assert (result[args]["verdict"], phrase in result[args]["reason"]) == ("fail", True), (
            result.output
        )


def test_a_warm_start_looks_for_a_child_s_crash_on_a_used_copy_and_on_a_fresh_one(bench):
    warm = {"kind": "startup", "cache": "warm", "runs": 1, "limits": {"startup_max": "20 s"}}
    steps = [
        "unless=used lose-child create=used",
        "unless=used create=new unless=new lose-child create=used remove=new",
    ]
    result = bench.run(*(warm | {"args": f"{step} say=READY"} for step in steps))
    assert all("in a child process" in entry["reason"] for entry in result.record["scenarios"]), (
        result.output
    )


def test_a_thread_is_called_a_thread_and_an_abort_s_last_words_are_quoted(bench):
    result = bench.run(
        MEMORY | {"args": "say=READY serve in-thread segv"},
        MEMORY | {"args": "wrap say=READY serve in-thread segv"},
        MEMORY | {"args": ["say=READY", "serve", "warn=assertion failed", "raise=6"]},
        MEMORY | {"args": "say=READY serve 1:in-child 1:segv 2:in-child 2:raise=6 echo"},
    )
    assert "(SEGV_MAPERR) in a thread without" in result["s1"]["reason"]
    assert "in a thread of a child process" in result["s2"]["reason"]
    assert result["s3"]["reason"].endswith("it last printed 'assertion failed'")
    details = result["s4"]["details"]
    assert [crash["signal"] for crash in (details["crash"], *details["more_crashes"])] == [
        "SIGSEGV",
        "SIGABRT",
    ]


def test_exec_gives_a_child_s_crash():
    code, output = in_process(
        "exec", "--target", "local", "--json", "--", specimen_for("local"), "in-child", "segv"
    )
    result = json.loads(output)
    assert (code, result["exit_code"], result["signal"]) == (0, 0, None)
    assert (result["crash"]["signal"], result["crash"]["address"], result["crash"]["in_child"]) == (
        "SIGSEGV",
        8,
        True,
    )


@pytest.mark.parametrize(
    ("number", "codes"),
    [
        (signal.SIGBUS, 5),
        (signal.SIGSEGV, 10),
        (signal.SIGILL, 9),
        (signal.SIGFPE, 8),
        (signal.SIGTRAP, 6),
        (signal.SIGSYS, 2),
    ],
)
def test_every_si_code_has_a_name(number, codes):
    event = {"address": 0, "in_child": 0, "in_thread": 0, "offset": -1, "handler_exit_code": -1}
    every = [*range(-7, codes + 1), 128]
    names = {
        crash_from_event(event | {"signal": number, "has_code": True, "code": code}).si_code
        for code in every
    }
    assert len(names) == len(every)
    assert all(name.isupper() for name in names)
