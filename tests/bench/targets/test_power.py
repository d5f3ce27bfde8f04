"""Power commands on the host."""

import os
import signal

import pytest

from hilbench._targets.power import Power
from hilbench_base.errors import BenchError
from support.bench import is_alive


def power(folder, *, on, off):
    return Power.model_validate({"on": on, "off": off, "pause": "1 ms"}, context={"folder": folder})


def test_a_daemon_that_a_command_starts_is_not_awaited_and_not_killed(tmp_path):
    power(tmp_path, off="true", on="sleep 100 & echo $! >daemon.pid").power_cycle()
    daemon = int((tmp_path / "daemon.pid").read_text())
    assert is_alive(daemon)
    os.kill(daemon, signal.SIGKILL)


def test_a_failed_command_is_not_repeated_in_the_error_and_the_board_is_left_on(tmp_path):
    with pytest.raises(BenchError) as failure:
        power(tmp_path, off="true s3cret; echo no relay; exit 7", on="touch is-on").power_cycle()
    assert str(failure.value) == "the power off command exited with 7: 'no relay'"
    assert (tmp_path / "is-on").exists()
