"""`hil_target.start` and `fetch`, by the cases in running_cases.py."""

import ast
import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.bench import QUICK, ROOT, in_process, specimen_for
from support.stand_ins import console, free_port, sshd

CASES = Path(__file__).with_name("running_cases.py")
EXPECTED = {
    node.name: ast.get_docstring(node)
    for node in ast.parse(CASES.read_text()).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
}


def check_cases(folder, target, names, *options, like="local", think=0):
    """Runs those cases, and holds each to the verdict and the reason in its docstring."""
    (folder / "test_cases.py").write_text(CASES.read_text())
    environment = os.environ | {
        "SPECIMEN": str(specimen_for(like)),
        "STORE": str(ROOT / "tests/specimens/store.sh"),
        "PORT": str(free_port()),
        "THINK": str(think),
    }
    command = [sys.executable, "-m", "pytest", *QUICK, "--hil-target", target, "--hil-out", "out"]
    command += [*options, "--tb=short", *(f"test_cases.py::{name}" for name in names)]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    scenarios = json.loads((folder / "out/record.json").read_text())["scenarios"]
    found = [
        (re.search(r"::(\w+)", each["name"])[1], f"{each['verdict']}: {each['reason']}")
        for each in scenarios
    ]
    assert {name for name, _ in found} == set(names), done.stdout
    wrong = [
        (name, result)
        for name, result in found
        if not re.match(EXPECTED[name].replace(": ", ": .*", 1), result)
    ]
    assert not wrong, done.stdout
    code, output = in_process("verify", folder / "out")
    assert code == 0, output
    return {each["name"].partition("::")[2]: each for each in scenarios}


def named(*prefixes):
    return [name for name in EXPECTED if name.removeprefix("test_").startswith(prefixes)]


@pytest.mark.slow
def test_on_this_machine(tmp_path):
    names = [name for name in EXPECTED if name not in named("guest", "exact")]
    results = check_cases(tmp_path, "local", names)
    traced, untraced = (results[name]["measurements"]["latency"] for name in named("a_breach"))
    assert ("traced" in traced["source"], "traced" in untraced["source"]) == (True, False)
    assert results["test_a_crash_that_was_looked_at"]["details"]["crash"]["address"] == 8
    assert "crash" not in results["test_the_test_s_own_signals_are_no_crashes[True]"]["details"]


@pytest.mark.parametrize(
    ("target", "prefixes"),
    [("qemu-a7", ("anywhere", "guest")), ("qemu-a7-exact", ("anywhere_a_service", "exact"))],
)
def test_in_a_guest(tmp_path, target, prefixes):
    check_cases(tmp_path, target, named(*prefixes), like=target)


@pytest.mark.needs("server")
@pytest.mark.usefixtures("busybox")
@pytest.mark.parametrize("link", ["ssh", "serial"])
def test_on_a_board(lab, link):
    """On the serial line, one test thinks for longer than the lease, which is twice `link`."""
    with contextlib.ExitStack() as stack:
        if link == "ssh":
            lab.on_host(ssh=stack.enter_context(sshd(lab.folder / "sshd")))
        else:
            line = stack.enter_context(console("exec busybox ash -i"))
            lab.on_host(serial=line, timeouts={"link": "3 s"})
        think = 6.5 if link == "serial" else 0
        check_cases(lab.folder, "board", named("anywhere"), "--hil-lab", lab.path, think=think)
        assert lab.leftovers() == []


def test_a_probe_that_dies_while_the_test_thinks_is_an_error(pytester):
    pytester.makepyfile(f"""
        import os, pathlib, signal

        def test_it(hil_target):
            with hil_target.start("hang", binary={str(specimen_for("local"))!r}):
                own_children = pathlib.Path(f"/proc/self/task/{{os.getpid()}}/children")
                (probe,) = own_children.read_text().split()
                os.kill(int(probe), signal.SIGTERM)
                os.waitid(os.P_PID, int(probe), os.WEXITED | os.WNOWAIT)
                assert False, "this would blame the subject"
    """)
    result = pytester.runpytest_subprocess(*QUICK, "--hil-target", "local", "--hil-out", "out")
    (scenario,) = json.loads((pytester.path / "out/record.json").read_text())["scenarios"]
    assert (result.ret, scenario["verdict"]) == (3, "error")
    assert "link to the probe" in scenario["reason"]
