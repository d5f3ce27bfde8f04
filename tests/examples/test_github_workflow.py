"""The example workflow's own commands, run here as GitHub's runner would run them."""

import os
import subprocess

import pytest
import yaml

from hilbench._reports.markdown import MARKER
from support.bench import MIB, ROOT, SCRIPTS, Bench

WORKFLOW = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())
STEPS = {step.get("name"): step for job in WORKFLOW["jobs"].values() for step in job["steps"]}


def test_no_expression_reaches_a_shell_and_only_the_comment_may_write():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())
    assert WORKFLOW["permissions"] == {}
    assert {name: job["permissions"] for name, job in WORKFLOW["jobs"].items()} == {
        "qualify": {"contents": "read"},
        "comment": {"pull-requests": "write"},
    }
    assert MARKER in STEPS["Post the summary, or update it"]["env"]["OURS"]


@pytest.mark.needs("apt")
def test_a_pull_request_is_held_to_its_base(tmp_path):
    (tmp_path / "repository").mkdir()
    bench = Bench(tmp_path / "repository")
    environment = os.environ | {
        "PATH": f"{SCRIPTS}:{os.environ['PATH']}",
        "TARGET": "local",
        "COMMIT": "0123456789abcdef",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }

    def shell(script, **variables):
        options = {"cwd": bench.folder, "env": environment | variables, "timeout": 300}
        return subprocess.run(["bash", "-ec", script], **options).returncode

    def step(name, **variables):
        return shell(STEPS[name]["run"], **variables)

    commit = "git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm a"
    for held in (MIB, 8 * MIB):
        scenario = {"kind": "memory", "limits": {"peak_rss": "50 MiB"}}
        bench.write(scenario, args=f"hold={held} say=READY serve")
        assert shell(f"git init -q && git add . && {commit}") == 0
    assert (step("Find the base"), step("Measure the base, if main left no results")) == (0, 0)
    assert (step("Qualify"), step("Show the summary")) == (1, 0)
    summary = (tmp_path / "summary").read_text()
    assert all(text in summary for text in ("`0123456789ab`", "1 scenario regressed", "by mapping"))
    assert shell("rm -r baseline") == step("Make these results the baseline") == 0
    assert shell("hilbench compare baseline results") == 0
    cache = str(tmp_path / "cache")
    assert step("Leave only the downloads in the cache", HILBENCH_CACHE=cache) == 0
