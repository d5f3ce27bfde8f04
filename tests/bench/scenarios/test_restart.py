"""The fault that kills the subject and starts it again, and a fault in the middle of a reply."""

import pytest

from support.bench import in_process
from support.services import script, service_for

pytestmark = pytest.mark.slow

KILL = {"kind": "fault", "fault": "killed-and-restarted", "requests": "requests.txt"}
MID = {"strike": "mid-reply", "requests": "requests.txt"}
CUT = {"kind": "fault", "fault": "truncated-after-ready", "file": "model.bin"}
LOAD = "n=$(cat count 2>/dev/null); echo READY"
ECHO = "while read line; do echo $line; done"


def run(bench, scenario, text, **subject):
    return bench.run(scenario, binary=script(bench, text), **subject)


def verdict(result):
    return result.scenario["outcome"], result.scenario["verdict"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{LOAD}; while read _; do echo $((n += 1)) > count; echo $n; done", ("survives", "pass")),
        (f"{LOAD}; while read _; do echo $((n += 1)); done; echo $n > count", ("corrupts", "fail")),
        (f"mkdir lock || exit 1; echo READY; {ECHO}; rmdir lock", ("refuses", "fail")),
        (f"mkdir lock || kill -SEGV $$; echo READY; {ECHO}; rmdir lock", ("crashes", "fail")),
        (f"mkdir lock || exit 1; echo READY; {ECHO}", (None, "fail")),
    ],
)
def test_outcome(bench, text, expected):
    result = run(bench, KILL, text)
    assert verdict(result) == expected, result.output
    assert result.code == 0 or "started again" in result.scenario["reason"]
    assert in_process("verify", result.folder)[0] == 0


def test_setup_runs_once_and_other_requests_follow_the_restart(bench):
    (bench.folder / "after.txt").write_text("get\n")
    text = "echo READY; while read w; do [ $w = get ] || echo $w >> log; echo $(cat log); done"
    result = run(bench, KILL | {"requests_after": "after.txt"}, text, setup="echo zero > log")
    assert verdict(result) == ("survives", "pass")
    (log,) = result.folder.glob("evidence/*/stdout.log")
    assert "--- faulted ---\nREADY\nzero one two three four five\n" in log.read_text()


def test_a_lock_outside_its_folder_is_blamed_on_the_kill_and_not_on_the_controls(bench):
    lock = bench.folder / "lock"
    result = run(bench, KILL, f"mkdir {lock} || exit 1; echo READY; {ECHO}; rmdir {lock}")
    assert verdict(result) == ("refuses", "fail")


@pytest.mark.parametrize(("tidy", "outcome"), [(False, "refuses"), (True, "survives")])
def test_a_stale_socket_is_left_for_the_restart_and_removed_after_it(bench, tidy, outcome):
    path = bench.folder / "s"
    args = [f"unlink={path}"] * tidy + [f"listen={path}"]
    settings = {"ready": None, "socket": str(path), "via": "stdin", "ignore": "^READY"}
    result = bench.run(KILL, binary=service_for("local"), args=args, **settings)
    assert (result.scenario["outcome"], path.exists()) == (outcome, False)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (f": >> up; {ECHO}", "survives"),
        (f"[ -e up ] || : > up; {ECHO}", "hangs"),
    ],
)
def test_a_stale_ready_file_is_not_readiness(bench, text, outcome):
    result = run(bench, KILL, text, ready=None, ready_file="up", timeout="1 s")
    assert result.scenario["outcome"] == outcome


def test_what_the_first_life_left_is_compared(bench):
    text = f"[ -e out ] || {{ new=1; echo begun > out; }}; echo READY; {ECHO}"
    result = run(bench, KILL, f'{text}; [ -z "$new" ] || echo ended >> out', outputs="out")
    assert verdict(result) == ("corrupts", "fail")


def test_a_service_with_no_requests_may_tell_of_its_recovery(bench):
    text = (
        "echo READY; mkdir lock || echo recovered; trap 'rmdir lock; exit' TERM; read _; rmdir lock"
    )
    result = run(bench, {"kind": "fault", "fault": "killed-and-restarted"}, text)
    assert verdict(result) == ("survives", "pass")


def test_a_subject_that_had_ended_was_not_killed(bench):
    result = run(bench, {"kind": "fault", "fault": "killed-and-restarted"}, "echo READY")
    assert result.scenario["verdict"] == "skipped"


# The probe lets the shell start `sleep` only once it has seen the first byte.
SLOW_REPLY = "printf begun; sleep 0.15"


@pytest.mark.parametrize(
    ("put", "outcome"),
    [
        (f"echo a > new; {SLOW_REPLY}; echo b >> new; mv new db", "survives"),
        (f"echo a > db; echo b >> db; {SLOW_REPLY}", "survives"),
        (f"echo a > db; {SLOW_REPLY}; echo b >> db", "corrupts"),
    ],
)
@pytest.mark.parametrize("via", ["stdin", "process"])
def test_a_request_that_is_cut_off_has_all_of_its_effect_or_none(bench, via, put, outcome):
    (bench.folder / "requests.txt").write_text("put\n")
    (bench.folder / "after.txt").write_text("get\n")
    text = f"while read w; do [ $w = get ] || {{ {put}; }}; echo db: $(cat db); done"
    scenario = KILL | MID | {"requests_after": "after.txt"}
    result = run(bench, scenario, text, via=via, ready=None, setup="echo old > db")
    assert verdict(result) == (outcome, "pass" if outcome == "survives" else "fail")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{SLOW_REPLY}; cat model.bin | wc -c", ("corrupts", "fail")),
        (f"n=$(cat model.bin | wc -c); {SLOW_REPLY}; echo $n", ("survives", "pass")),
        (
            f"{SLOW_REPLY}; [ $(cat model.bin | wc -c) = 65536 ] && echo . || exit 1",
            ("stops", "pass"),
        ),
    ],
)
@pytest.mark.parametrize("via", ["stdin", "process"])
def test_a_file_is_cut_after_the_first_byte_of_a_reply(bench, via, text, expected):
    (bench.folder / "requests.txt").write_text("one\n")
    result = run(bench, CUT | MID, f"while read _; do {text}; done", via=via, ready=None)
    assert verdict(result) == expected, result.output


@pytest.mark.parametrize("scenario", [CUT, KILL])
def test_a_reply_that_had_ended_is_no_evidence(bench, scenario):
    result = bench.run(scenario | MID, args="load=model.bin say=READY serve sum")
    assert result.scenario["verdict"] == "skipped"
    assert "the reply had ended before it struck" in result.scenario["reason"]


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (CUT | {"strike": "mid-reply"}, "add `requests`"),
        (CUT | MID | {"fault": "corrupted"}, "means nothing to corrupted"),
        (KILL | {"via": "process"}, "set `strike: mid-reply`"),
        (KILL | {"requests_after": "absent.txt"}, "absent.txt"),
    ],
)
def test_settings_that_cannot_work_are_refused(bench, scenario, message):
    result = bench.run(scenario)
    assert result.code == 2
    assert message in result.output
