"""What is particular to labgrid. The contract's test covers the rest."""

import pytest
import yaml

from hilbench._transports.labgrid import Labgrid


@pytest.mark.needs("qemu")
def test_the_emulator_is_the_process_of_its_qemu_driver_also_after_a_power_cycle(tmp_path):
    pid_file = tmp_path / "qemu.pid"
    driver = {
        "qemu_bin": "qemu",
        "machine": "virt",
        "cpu": "cortex-a7",
        "memory": "16M",
        "extra_args": f"-nic none -pidfile {pid_file}",
    }
    environment = {
        "targets": {"main": {"drivers": {"QEMUDriver": driver}}},
        "tools": {"qemu": "qemu-system-arm"},
    }
    (tmp_path / "env.yaml").write_text(yaml.safe_dump(environment))
    with Labgrid(env=tmp_path / "env.yaml").wiring() as wiring:
        first = wiring.transport.emulator_pid()
        assert first == int(pid_file.read_text())
        wiring.power_cycle()
        assert wiring.transport.emulator_pid() == int(pid_file.read_text()) != first
    assert wiring.transport.emulator_pid() is None
