"""`outputs`: kept as evidence, required, and compared with the control's."""

import pytest

from support.bench import in_process
from support.services import script

STARTS = {"kind": "startup", "cache": "warm", "runs": 3, "limits": {"startup_max": "60 s"}}
CUT = {"kind": "fault", "fault": "truncated-before-start", "file": "model.bin"}
READ = "size=$(cat model.bin | wc -c)"
IF_CUT = f"{READ}; [ $size = 65536 ] ||"


def run(bench, scenario, text, outputs="out", **subject):
    subject = {"ready": None, "error_reply": "^ERROR"} | subject
    return bench.run(scenario, binary=script(bench, text), outputs=outputs, **subject)


def kept(result):
    (folder,) = result.folder.glob("evidence/*/outputs")
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_one_start_of_many_is_kept_and_links_are_not_followed(bench):
    (bench.folder / "private").mkdir()
    (bench.folder / "private/key").write_text("secret")
    text = f"mkdir -p out/a/empty; echo hi > out/a/b; ln -sfn {bench.folder}/private out/link"
    result = run(bench, STARTS, text, outputs="out/")
    assert kept(result) == {"the-warm-up-run/out/a/b": "hi\n"}
    (log,) = result.folder.glob("evidence/*/outputs.log")
    assert "left out: 'out/link' is a symbolic link" in log.read_text()
    assert in_process("verify", result.folder)[0] == 0
    assert run(bench, STARTS, "echo > out").code == 0  # the folder is still known as a run's


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [
        STARTS,
        CUT,
        {"kind": "latency", "requests": "requests.txt", "repeat": 1},
        {"kind": "memory", "requests": "requests.txt"},
        {"kind": "soak", "requests": "requests.txt", "count": 20},
        {"kind": "accuracy", "dataset": "cases.csv"},
        {"kind": "service", "idle": "200 ms", "settle": "0 s"},
    ],
    ids=lambda scenario: scenario["kind"],
)
def test_a_missing_output_fails_every_kind(bench, scenario):
    (bench.folder / "cases.csv").write_text("input,expected\na,a\n")
    result = bench.run(scenario, args="say=READY serve echo", outputs="out.txt")
    assert result.code == 1, result.output
    assert "did not make its output 'out.txt'" in result.scenario["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "outputs", "message"),
    [
        ("[ -p out ] || mkfifo out", "out", "is a FIFO"),
        ("ln -sf model.bin out", "out", "is a symbolic link"),
        ("ln -sfn . out", "out/model.bin", "lies behind a symbolic link"),
    ],
)
def test_an_output_that_is_no_file_never_passes(bench, text, outputs, message):
    result = run(bench, STARTS, text, outputs)
    assert result.code == 4
    assert message in result.scenario["reason"]


def test_a_file_that_an_earlier_run_left_is_no_output(bench):
    (bench.folder / "old").write_text("old")
    result = run(bench, STARTS, "true", str(bench.folder / "old"))
    assert result.code == 4
    assert "was there before the subject started" in result.scenario["reason"]


def test_a_path_that_climbs_is_refused(bench):
    result = run(bench, STARTS, "true", "../journal")
    assert result.code == 2
    assert "may not hold `..`" in result.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "outcome", "verdict"),
    [
        (f"{READ}; echo fixed > out", "survives", "pass"),
        (f"{READ}; : > out", "survives", "skipped"),
        (f"{READ}; echo $size > out", "corrupts", "fail"),
        (f"{IF_CUT} exit 0; echo fixed > out", "corrupts", "fail"),
        (f"mkdir out; echo fixed > out/a; {IF_CUT} touch out/b", "corrupts", "fail"),
        (f"echo half > out; {IF_CUT} exit 1; echo whole > out", "refuses", "pass"),
        (f"{IF_CUT} echo ERROR >&2; echo $size > out; echo done", "stops", "pass"),
        (f"{READ}; echo $$ > out", None, "skipped"),
        (f"{READ}; echo $$ > out; echo $size", "corrupts", "fail"),
    ],
)
def test_outputs_are_compared_under_a_fault(bench, text, outcome, verdict):
    result = run(bench, CUT, text)
    assert (result.scenario["outcome"], result.scenario["verdict"]) == (outcome, verdict)


def test_both_sides_of_a_difference_are_kept(bench):
    result = run(bench, CUT, f"{READ}; echo $size > out")
    assert kept(result) == {"control/out": "65536\n", "faulted/out": "32768\n"}


def test_the_controls_file_cannot_stand_in_for_the_faulted_runs(bench):
    out = bench.folder / "elsewhere"
    result = run(bench, CUT, f"{IF_CUT} exit 0; echo fixed > {out}", str(out))
    assert result.scenario["outcome"] == "corrupts"


@pytest.mark.slow
def test_the_benchs_own_damage_is_no_difference(bench):
    scenario = CUT | {"fault": "truncated-after-ready", "requests": "requests.txt"}
    result = bench.run(scenario, args="load=model.bin say=READY serve sum", outputs=".")
    assert result.scenario["outcome"] == "survives"


@pytest.mark.needs("qemu")
def test_a_cap_under_which_the_output_is_wrong_is_too_small(bench):
    cap = "$(cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max)"
    text = f'if [ "{cap}" -lt 10000000 ]; then echo b; else echo a; fi > out'
    scenario = {"kind": "memory-floor", "resolution": "4 MiB", "limits": {"smallest_cap": "64 MiB"}}
    result = run(bench, scenario, text, target="qemu-a7")
    assert result.code == 0, result.output
    assert result.value("smallest_cap") == 12 << 20
    assert kept(result) == {"control/out": "a\n"}
