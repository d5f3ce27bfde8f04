import os

import pytest

from support.bench import hilbench


@pytest.mark.needs("apt")
def test_doctor_finds_nothing_wrong_here_and_says_what_a_target_lacks(cli):
    code, output = cli("doctor", "--target", "local")
    assert (code, "PROBLEM" in output) == (0, False), output
    assert "its memory is read from smaps" in output
    assert "it lacks 'read-error'" in output


def test_doctor_gives_the_fix_for_each_problem(tmp_path):
    (tmp_path / "file").touch()
    done = hilbench(
        "doctor",
        env=os.environ | {"PATH": str(tmp_path), "HILBENCH_CACHE": str(tmp_path / "file/x")},
    )
    assert done.returncode == 3
    assert "apt-get install qemu-system-arm mmdebstrap" in done.stdout
    assert "set HILBENCH_CACHE" in done.stdout
