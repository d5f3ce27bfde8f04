"""The specimens get the same verdicts, for the same reasons, on a full kernel and on poor ones."""

import contextlib

import pytest

from hilbench._probe.script import Script
from hilbench._targets.qemu import QemuTarget
from support.bench import ROOT, Result
from support.old_kernels import LINUX_3_8, lack_in_guests

REASONS = {
    "bad-too-much-between-two": "peak_rss is 5.",
    "bad-shared-leak": "growth is 256 KiB",
    "bad-first-page-only": "populated is 0.",
    "bad-late-faults": "minor_faults is 2",
    "bad-trusts-a-corrupt-file": "outcome: corrupts",
    "bad-sigbus-on-a-bad-block": (
        "SIGBUS at offset 0x8000 of model.bin, a page that could not be read"
    ),
    "bad-sigbus-with-no-room": "whose file system is full",
    "bad-over-the-cap": "outcome: killed",
    "bad-child-over-the-cap": "outcome: killed",
    "bad-floor-set-by-a-child": "smallest_cap is 16 MiB",
    "bad-misaligned": "a misaligned access (BUS_ADRALN)",
    "bad-writes-too-much": "written_bytes is 64 KiB",
    "bad-answers-drift": "changed_answers is 10,",
    "bad-soak-leak": "growth_72h",
}
NOTHING_IS_LEFT = (
    'test -z "$(ls -d /sys/block/dm-* /sys/block/loop*/loop)"'
    ' && test -z "$(find /sys/fs/cgroup -name "hilbench-*")"'
)


def run_command(probe, target, command):
    probe.open_workdir(target.workdirs)
    script = Script(".", 600)
    script.spawn(["sh", "-ec", command], {})
    script.await_exit()
    trace = probe.run(script)
    probe.reset()
    return trace.exit_code


@contextlib.contextmanager
def one_guest(monkeypatch, logs, setup):
    """Has a guest serve every scenario, as a board does.

    QEMU then translates the kernel's code only once, and what a scenario leaves behind shows.
    """
    fresh = QemuTarget.connect
    kept = {}
    with contextlib.ExitStack() as stack:

        @contextlib.contextmanager
        def connect(target, _):
            if not kept:
                kept.update(probe=stack.enter_context(fresh(target, logs)), target=target)
                assert run_command(**kept, command=setup) == 0
            try:
                yield kept["probe"]
            finally:
                kept["probe"].reset()

        monkeypatch.setattr(QemuTarget, "connect", connect)
        yield
        assert run_command(**kept, command=NOTHING_IS_LEFT) == 0


@pytest.mark.parametrize(
    ("target", "hidden"),
    [("qemu-a7", None), ("qemu-a7-minimal", None), ("qemu-a7-minimal", LINUX_3_8)],
    ids=["full", "minimal", "as Linux 3.8"],
)
def test_every_verdict_is_right_and_for_the_right_reason(
    target, hidden, cli, monkeypatch, tmp_path
):
    setup = lack_in_guests(monkeypatch, **hidden) if hidden else "true"
    suite, out = ROOT / "tests/specimens/suite.yaml", tmp_path / "out"
    with one_guest(monkeypatch, tmp_path, setup):
        result = Result(*cli("run", suite, "--target", target, "--out", out), out)
    wrong = [
        f"{each['name']}: {each['verdict']} ({each['reason']})"
        for each in result.record["scenarios"]
        if each["verdict"] != ("fail" if each["name"].startswith("bad-") else "pass")
    ]
    assert not wrong, "\n".join(wrong)
    for name, reason in REASONS.items():
        assert reason in result[name]["reason"]
    assert any("oom" in line.lower() for line in result["bad-over-the-cap"]["details"]["kernel"])
    source = result["bad-leak"]["measurements"]["growth"]["source"]
    assert source == ("smaps" if hidden else "smaps_rollup")
    assert cli("verify", result.folder)[0] == 0
