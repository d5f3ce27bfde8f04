"""Awkward boards, and what the bench leaves on them."""

import signal
import subprocess

from support.bench import KIB, MIB, eventually, specimen
from support.stand_ins import console

MEMORY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
ALIGNMENT = {
    "kind": "fault",
    "fault": "strict-alignment",
    "args": "misalign say=READY serve",
    "expect": "crashes",
}
BAD_BLOCK = {
    "kind": "fault",
    "fault": "read-error",
    "file": "model.bin",
    "args": "load=model.bin say=READY serve",
}
CAP = {"kind": "fault", "fault": "memory-cap", "cap": "4 MiB", "args": "say=READY sum"}


def test_a_work_folder_is_found_by_trying_or_each_cause_is_named(lab):
    mounts = {
        "closed": "tmpfs -o ro",
        "noexec": "tmpfs -o noexec",
        "full": "tmpfs -o size=4k",
        "ram": "ramfs",
    }
    folders = [str(lab.folder / name) for name in mounts]
    script = "".join(
        f"mkdir {at}; mount -t {how} none {at}; "
        for at, how in zip(folders, mounts.values(), strict=True)
    )
    with console(f"{script} echo >{folders[2]}/filler; exec sh -i") as device:
        lab.on_host(serial=device, workdir=folders[:3])
        refusal = lab.refusal()
        assert all(
            cause in refusal
            for cause in ("closed is read-only", "noexec is noexec", "full is full", "workdir")
        )
        lab.on_host(serial=device, workdir=folders)
        assert lab.works()


def test_a_copy_of_the_binary_that_still_runs_is_no_obstacle(lab):
    with console("exec sh -i") as device:
        lab.on_host(serial=device)
        assert lab.works()
        (cached,) = (
            path for path in lab.workdir.glob("*/*") if path.read_bytes() == specimen().read_bytes()
        )
        cached.chmod(0o700)
        with subprocess.Popen([cached, "serve"], stdin=subprocess.PIPE):
            assert lab.works()


def test_sudo_is_used_only_when_asked_for(lab):
    (tools := lab.folder / "bin").mkdir()
    (tools / "sudo").write_text(
        f'#!/bin/sh\nshift; [ ! -e {tools}/locked ] && PATH=/sudo:$PATH exec "$@"\n'
    )
    (tools / "sudo").chmod(0o755)
    with console(f"PATH={tools}:$PATH exec sh -i") as device:
        for sudo in (False, True):
            lab.on_host(serial=device, sudo=sudo)
            assert lab.says("env=PATH")["stdout"].startswith("/sudo") == sudo
        (tools / "locked").touch()
        assert "NOPASSWD" in lab.refusal()
    assert lab.leftovers() == []


def test_a_file_is_sent_once_hashed_again_and_the_cache_is_capped(lab, guest, cable):
    def sent_for(name, **settings):
        lab.write(board={"ssh": guest.ssh | {"port": cable.port}} | settings)
        before = cable.carried
        assert lab.run(MEMORY, like="qemu-a7", files=[name]).code == 0
        return cable.carried - before

    for name in "ab":
        (lab.folder / name).write_bytes(f"{name} {lab.folder}".encode().ljust(MIB))
    assert sent_for("a") > MIB
    assert sent_for("a") < 100 * KIB
    guest.sh(
        "for f in $(find /data/hilbench-cache-0 -size 1024k); do printf x | dd of=$f conv=notrunc; done"
    )
    assert sent_for("a") > MIB
    assert sent_for("b", cache="1.5 MiB") > MIB
    assert int(guest.sh("du -sk /data/hilbench-cache-0").split()[0]) <= 1536 + 8


def test_faults_of_the_whole_board_need_its_opt_in_and_are_put_back(lab, guest):
    lab.write(board={"ssh": guest.ssh})
    result = lab.run(ALIGNMENT, BAD_BLOCK, CAP, like="qemu-a7")
    assert [s["verdict"] for s in result.record["scenarios"]] == ["skipped", "skipped", "pass"], (
        result.output
    )
    lab.write(board={"ssh": guest.ssh, "allow": "strict-alignment, read-error"})
    result = lab.run(ALIGNMENT, BAD_BLOCK, like="qemu-a7")
    assert result.code == 0, result.output
    assert guest.leftovers() == []


def test_ctrl_c_puts_the_alignment_mode_back(lab, guest):
    lab.write(board={"ssh": guest.ssh, "allow": "strict-alignment"})
    script = lab.folder / "waits.sh"
    script.write_text("#!/bin/sh\ngrep -q signal /proc/cpu/alignment && sleep 600\necho READY\n")
    with lab.bench.start(
        ALIGNMENT, target="board", like="qemu-a7", binary=str(script), timeout="10 min"
    ) as process:
        try:
            eventually(lambda: "signal" in guest.sh("cat /proc/cpu/alignment"))
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(120) == 4
    assert guest.leftovers() == []


def test_a_jump_of_the_date_changes_no_figure(bench):
    script = bench.folder / "jumps.sh"
    script.write_text("#!/bin/sh\ndate -s @$(($(date +%s) - 100000)) >/dev/null\necho READY\n")
    scenario = {"kind": "startup", "cache": "warm", "runs": 2, "limits": {"startup_p95": "20 s"}}
    result = bench.run(scenario, binary=str(script), target="qemu-a7")
    assert result.code == 0
    assert min(result.scenario["samples"]["startup"]) > 0


def test_an_alignment_mode_that_does_not_bite_is_skipped(bench):
    setup = "echo 'User faults: 2' >/tmp/mode; mount --bind /tmp/mode /proc/cpu/alignment"
    result = bench.run(ALIGNMENT | {"expect": "survives"}, setup=setup, target="qemu-a7")
    assert (result.code, "raises no SIGBUS" in result.scenario["reason"]) == (4, True)
