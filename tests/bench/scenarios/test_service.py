"""`kind: service`: CPU use while idle, bytes written, and shutdown."""

import os
import tempfile

import pytest

from hilbench._probe.life import IdleSpell
from hilbench._scenarios.idle import idle_share
from hilbench._targets.local import LocalTarget
from support.bench import KIB, in_process
from support.services import script, service_for

pytestmark = pytest.mark.slow

PAGE = 4096
BRIEF = {"kind": "service", "idle": "200 ms", "settle": "0 s"}
IDLE = BRIEF | {"idle": "400 ms", "settle": "50 ms", "limits": {"idle_cpu": "5 %"}}
WRITES = BRIEF | {"limits": {"written_bytes": "100 KiB"}}
# Each puts 50 pages on flash.
WRITERS = ["write", "deleted", "child", "fsync", "o-sync", "bytewise", "replace", "sendfile"]
WRITERS += ["map", "mprotect", "msync"]
NO_WRITES = "memfd=50 null=50 socket=50 pipe=50 map-unused=50"


def run(bench, *scenarios, target="local", **subject):
    return bench.run(*scenarios, target=target, binary=service_for(target), **subject)


def each(base, **args):
    return [base | {"name": name, "args": words} for name, words in args.items()]


def figures(result, measurement):
    scenarios = result.record["scenarios"]
    return {each["name"]: each["measurements"][measurement]["value"] for each in scenarios}


@pytest.mark.parametrize("args", ["yield", "forks", "no-zombies forks"])
def test_a_subject_that_spins_fails(bench, args):
    result = run(bench, IDLE, args=args)
    assert result.code == 1, result.output
    assert result.value("idle_cpu") > 0.5


def test_a_thread_that_spins_only_after_a_request_counts_as_a_whole_core(bench):
    (bench.folder / "requests.txt").write_text("spin\n")
    result = run(bench, IDLE | {"requests": "requests.txt"}, args="tick sleep-child")
    before, after = result.scenario["samples"]["idle_cpu"]
    assert (result.code, before < 0.05, 1 <= after < 1.1) == (1, True, True)
    assert in_process("verify", result.folder)[0] == 0


@pytest.mark.parametrize(
    ("spell", "wanted", "least"),
    [
        # A spinner that was given nothing, work that sleeps, work that does not, and a quiet timer.
        (IdleSpell(1000, spinners=1, cpu=0, queued=0, unseen=0, runnable=1000, uncounted=0), 1, 1),
        (IdleSpell(1000, 0, cpu=250, queued=500, unseen=0, runnable=750, uncounted=0), 0.5, 0.25),
        (IdleSpell(1000, 0, cpu=250, queued=750, unseen=0, runnable=1000, uncounted=0), 1, 1),
        (IdleSpell(1000, 0, cpu=1, queued=0, unseen=0, runnable=900, uncounted=0), 0.001, 0.001),
    ],
)
def test_a_busy_target_neither_flatters_nor_blames(spell, wanted, least):
    share = idle_share(spell, slowed=0)
    assert (share.wanted, share.wanted - share.stolen) == pytest.approx((wanted, least))


def test_every_way_of_writing_is_counted(bench):
    writers = " ".join(f"path={name} {name}=50" for name in WRITERS)
    result = run(bench, *each(WRITES, all=writers, none=NO_WRITES))
    assert figures(result, "written_bytes") == {"all": len(WRITERS) * 50 * PAGE, "none": 0}
    assert (result["all"]["verdict"], result["none"]["verdict"]) == ("fail", "pass")


def test_writes_to_a_work_folder_in_ram_count_and_other_shared_memory_does_not(bench, monkeypatch):
    if os.statvfs("/dev/shm").f_flag & os.ST_NOEXEC:
        pytest.skip("no program can run from /dev/shm here")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        monkeypatch.setattr(LocalTarget, "__init__", lambda own: setattr(own, "workdirs", [folder]))
        elsewhere = f"path={folder}/pool write=50"
        scenarios = each(WRITES, own="fsync=50", elsewhere=elsewhere, same="msync-same=50")
        result = run(bench, *scenarios)
    assert figures(result, "written_bytes") == {"own": 50 * PAGE, "elsewhere": 0, "same": PAGE}
    assert result["same"]["verdict"] == "skipped"
    assert "may be as much as" in result["same"]["reason"]


def test_writes_that_cannot_be_seen_never_pass(bench):
    result = run(bench, WRITES, args="aio")
    assert result.code == 4
    assert "io_uring or AIO" in result.scenario["reason"]


def test_shutdown_lasts_until_the_last_child_has_ended(bench):
    scenario = BRIEF | {"limits": {"shutdown_time": "20 s"}}
    result = run(bench, scenario, args="slow-term=300 sleep-child default-term")
    assert result.code == 0, result.output
    assert result.value("shutdown_time") >= 0.3


def test_a_child_that_needs_sigkill_fails_any_limit(bench):
    scenario = BRIEF | {"limits": {"shutdown_time": "500 ms"}, "timeout": "400 ms"}
    result = run(bench, scenario, args="ignore-term sleep-child default-term")
    assert result.code == 1
    assert "after SIGTERM, and needed SIGKILL" in result.scenario["reason"]
    (child,) = result.scenario["details"]["hang"]
    assert child["doing"].startswith("waits in ")
    assert in_process("verify", result.folder)[0] == 0


def test_a_crash_on_the_way_out_fails(bench):
    result = run(bench, IDLE, args="crash-on-term")
    assert (result.code, result.scenario["details"]["crash"]["signal"]) == (1, "SIGSEGV")


def test_a_subject_that_does_not_stay_up_fails(bench):
    result = bench.run(IDLE, binary=script(bench, "echo READY"))
    assert result.code == 1
    assert "ended by itself" in result.scenario["reason"]


def test_a_daemon_whose_first_process_ends_is_followed(bench):
    result = bench.run(IDLE, binary=script(bench, "while :; do :; done &\necho READY"))
    assert result.value("idle_cpu") >= 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ready": None}, "needs a sign that it is up"),
        ({"via": "process"}, "a process for each request"),
    ],
)
def test_a_subject_that_is_no_service_is_refused(bench, settings, message):
    result = run(bench, IDLE, **settings)
    assert result.code == 2
    assert message in result.output


@pytest.mark.needs("qemu")
def test_on_the_instruction_clock(bench):
    limits = {"idle_cpu": "50 %", "written_bytes": "1 MiB", "shutdown_time": "20 s"}
    scenario = BRIEF | {"limits": limits}
    result = run(
        bench,
        *each(scenario, quiet="tick fsync=10 path=other msync-same=15", busy="spin-child"),
        target="qemu-a7-exact",
    )
    assert (result["quiet"]["verdict"], result["busy"]["verdict"]) == ("pass", "fail")
    assert figures(result, "written_bytes") == {"quiet": 100 * KIB, "busy": 0}
