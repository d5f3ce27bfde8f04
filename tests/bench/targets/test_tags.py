"""Several boards, selected by a tag."""

import contextlib
import json
import sys

import pytest

from hilbench_base.processes import run_program
from support.stand_ins import console, sshd

MEMORY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
ALL_PASS = {f"board-{number}": "pass" for number in range(4)}


@pytest.fixture
def four_boards(lab):
    with contextlib.ExitStack() as stack:
        transports = [{"serial": stack.enter_context(console("exec sh -i"))} for _ in range(3)]
        transports.append({"ssh": stack.enter_context(sshd(lab.folder / "sshd"))})
        shared = {"tags": "nightly", "workdir": str(lab.workdir)}
        lab.write(**{f"board-{number}": keys | shared for number, keys in enumerate(transports)})
        yield


def verdicts(out):
    return {
        path.parent.name: json.loads(path.read_text())["verdict"]
        for path in out.glob("*/record.json")
    }


@pytest.mark.usefixtures("four_boards")
@pytest.mark.needs("server")
def test_four_boards_by_their_tag_give_four_records(lab):
    result = lab.run(MEMORY, target="nightly")
    assert result.code == 0, result.output
    assert verdicts(result.folder) == ALL_PASS


@pytest.mark.usefixtures("four_boards")
@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.needs("server")
def test_four_boards_give_four_records_under_xdist(lab, is_remote):
    (lab.folder / "checks").mkdir()
    (lab.folder / "checks/test_suite.py").write_text(
        "def test_it(hil_scenario):\n    hil_scenario.run()\n"
    )
    remote = ["--dist=load", "--rsyncdir=checks", f"--tx=2*popen//chdir={lab.folder / 'far'}"]
    workers = remote if is_remote else ["-n", "2"]
    # xdist refuses a path on its own unless it is absolute and among those that it copies.
    options = [
        "--hil-target=nightly",
        f"--hil-lab={lab.path}",
        f"--hil-suite={lab.bench.write(MEMORY, MEMORY)}",
    ]
    command = [sys.executable, "-m", "pytest", lab.folder / "checks", *workers, *options]
    result = run_program(command, 600, cwd=lab.folder)
    assert result.exit_code == 0, result.stdout + result.stderr
    assert verdicts(lab.folder / "hil-results") == ALL_PASS
