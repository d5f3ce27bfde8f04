"""`--jobs`: how many targets run at a time."""

import shlex

import pytest

from support.bench import run_suite
from support.stand_ins import OWN_NAMESPACES

MEMORY = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}


@pytest.fixture
def run_two_boards(lab):
    """Gives the order in which the boards set their scenario up and tore it down."""
    shell = shlex.join([*OWN_NAMESPACES, "sh", "-i"])
    board = {"tags": "both", "workdir": str(lab.workdir)}
    # Boards are told apart by their commands.
    lab.write(**{name: board | {"serial": {"command": f"{shell} # {name}"}} for name in ("a", "b")})
    log = lab.folder / "order.log"

    def run(jobs, *, tenths_to_wait):
        """Each board waits that long for the other to be set up too."""
        await_other = (
            f"for n in $(seq {tenths_to_wait}); do"
            f" [ $(grep -c up {log}) = 2 ] && break; sleep 0.1; done"
        )
        scenario = MEMORY | {
            "setup": [f"echo up >>{log}", await_other],
            "teardown": f"echo down >>{log}",
        }
        suite = lab.bench.write(scenario, timeout="2 min")
        result = run_suite(
            suite, "both", lab.folder / "out", "--lab", lab.path, "--jobs", str(jobs)
        )
        assert result.code == 0, result.output
        return log.read_text().split()

    return run


@pytest.mark.needs("server")
def test_one_job_runs_one_target_after_another(run_two_boards):
    assert run_two_boards(1, tenths_to_wait=10) == ["up", "down", "up", "down"]


@pytest.mark.needs("server")
def test_two_jobs_run_two_targets_at_once(run_two_boards):
    assert run_two_boards(2, tenths_to_wait=600) == ["up", "up", "down", "down"]
