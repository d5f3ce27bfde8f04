"""The lab file."""

import pytest

from hilbench._targets import find_targets
from hilbench_base.errors import UsageError


@pytest.mark.parametrize(
    ("board", "message"),
    [
        ("ssh: {host: a, prot: 22}", "lab.yaml:3: prot: unknown key; did you mean 'port'?"),
        ("ssh: {host: a, password: s3cret}", "use password_env or password_file"),
        ("ssh: {host: -oProxyCommand=x}", "is not a valid name"),
        ("ssh: a\n    labgrid: env.yaml", "cannot go with ssh"),
        ("serial: a\n    labgrid: env.yaml", "labgrid: cannot go with serial"),
        ("ssh: a\n    serial: b\n    labgrid: env.yaml", "labgrid: cannot go with ssh"),
        ("qemu: {machine: orangepi-pc}\n    physical: true", "physical: cannot go with qemu"),
        ("serial: {device: /dev/ttyS0, baud: 11520}", "standard rate"),
        ("ssh: a\n    timeouts: {boot: 60}", "lab.yaml:4: boot: '60' has no unit"),
        ("ssh: a\n    allow: power-cut", "power-cut needs the board's `power` commands"),
        ("tags: x", "needs one of ssh, serial, adb, labgrid, qemu and simulate"),
        ("qemu: {machine: raspi2b}", "kernel: is required"),
        ("qemu: {machine: virt, append: quiet}", "kernel: is required"),
        ("qemu: {ram: 128}", "lab.yaml:3: ram: '128' has no unit"),
        ("qemu: {memory: 16 MiB}", "memory: must be from 64 MiB to 2 GiB"),
        ("qemu: {ram: 64 MiB, memory: 64 MiB}", "ram: is the same as memory"),
        ("qemu: {like: qemu-a7-exact, cores: 2}", "cores: must be 1 on the instruction clock"),
        ("qemu: {like: qemu-a7, kernel: zImage}", "like: can go only with"),
        ("qemu: {linux: 5.1}", "lab.yaml:3: linux: "),
        ("qemu: {linux: 5.10, kernel: zImage}", "linux: is only for the bench's own image"),
        ("qemu: {linux: minimal, machine: orangepi-pc}", "has no drivers for this machine"),
        ("qemu: {linux: 6.12, machine: mcimx6ul-evk}", "gets no input from this machine's UART"),
        ("qemu: {ram: 64 MiB}\n    sudo: true", "lab.yaml:4: sudo: cannot go with qemu"),
    ],
)
def test_a_bad_lab_file_is_refused_with_its_line(lab, board, message):
    lab.path.write_text(f"targets:\n  board:\n    {board}\n")
    with pytest.raises(UsageError) as refusal:
        find_targets(["board"], lab.path)
    assert message in str(refusal.value)
    assert "s3cret" not in str(refusal.value)
