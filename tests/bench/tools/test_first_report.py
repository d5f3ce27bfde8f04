"""A new user's first minutes, on programs that we did not write."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from support.bench import MIB, ROOT, SCRIPTS, Result, hilbench, run_suite, specimen


@pytest.fixture
def here(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    return bench.folder


@pytest.mark.needs("qemu")
def test_the_wheel_alone_takes_a_foreign_binary_to_a_report(tmp_path):
    """It borrows this environment's dependencies, and shadows the checkout."""
    subprocess.run(
        [SCRIPTS / "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        timeout=300,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [
            name for name in wheel.namelist() if re.search("/build/|hil-results|__pycache__", name)
        ]
        tops = {name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name}
        assert tops == {"hilbench", "hilbench_base", "hilbench_images", "hilbench_toolchain"}
        assert {"hilbench/py.typed", "hilbench_base/py.typed"} < set(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    (folder := tmp_path / "我的 project").mkdir()
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}

    def ok(*args):
        done = hilbench(*args, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    found = subprocess.check_output(
        [sys.executable, "-c", "import hilbench; print(hilbench.__file__)"], **options
    )
    assert found.startswith(os.fsencode(tmp_path))
    ok("debian", "bash-static", "--out", "debian")
    said = ok("init", "debian/bin/bash-static", "--", "-c", "echo pid $$ is up; read -r _; true")
    assert "--target qemu-a7" in said
    assert re.search(r"^startup_p95 .*s, emulated ", said, re.MULTILINE)
    suite = (folder / "suite.yaml").read_text()
    assert "ready: 'pid [0-9]+ is up'" in suite
    untimed = re.sub(r"startup_p95: \S+ \S+", "startup_p95: 20 s", suite)
    (folder / "suite.yaml").write_text(untimed)
    ok("run", "suite.yaml", "--target", "qemu-a7", "-k", "start or footprint")
    assert "bash-static" in (folder / "hil-results/qemu-a7/report.html").read_text()
    assert "scenarios/default.yaml" in ok("examples")
    ok("run", "scenarios/default.yaml", "--target", "local", "-k", "footprint")


@pytest.mark.parametrize("name", ["bash-static", "sqlite3"])
@pytest.mark.needs("qemu")
def test_a_worked_example(tmp_path, name):
    result = run_suite(ROOT / "examples" / name / "suite.yaml", "qemu-a7", tmp_path)
    assert {s["verdict"] for s in result.record["scenarios"] if s["kind"] != "startup"} == {
        "pass"
    }, result.output
    assert result["cold-start"]["samples"]["startup"]


@pytest.mark.slow
def test_proposed_limits_pass_the_binary_and_fail_one_that_has_grown(cli, here):
    shutil.copy(specimen(), "no")
    options = ["--file", "model.bin", "--requests", "requests.txt"]
    code, output = cli(
        "init", "no", *options, "--", f"hold={2 * MIB}", "say=[ok] it's: #1", "serve", "echo"
    )
    assert code == 0, output
    suite = (here / "suite.yaml").read_text()
    assert all(
        re.search(f"{name}: .* # measured", suite)
        for name in ("startup_p95", "peak_rss", "growth", "latency_p95")
    )
    assert cli("run", "suite.yaml", "--target", "local", "-k", "footprint")[0] == 0
    (here / "suite.yaml").write_text(suite.replace(f"hold={2 * MIB}", f"hold={3 * MIB}"))
    assert cli("run", "suite.yaml", "--target", "local", "-k", "footprint")[0] == 1
    code, output = cli("init", "no")
    assert (code, "suite.yaml: exists" in output) == (2, True)


@pytest.mark.parametrize(
    ("args", "code", "said"), [(["say=done"], 0, "Wrote"), (["warn=usage", "exit=2"], 1, "'usage'")]
)
def test_a_program_that_runs_to_its_end(cli, here, args, code, said):
    found, output = cli("init", specimen(), "--", *args)
    assert (found, said in output) == (code, True), output
    assert "# ready: " in (here / "suite.yaml").read_text()
    cli("run", "suite.yaml", "--target", "local", "-k", "footprint")
    assert Result(None, "", here / "hil-results/local")["footprint"]["verdict"] == (
        "fail" if code else "pass"
    )
