import json
import os
import subprocess
import sys

import jsonschema
import pytest
import yaml

from hilbench._targets.lab import load_lab
from support.bench import ROOT, hilbench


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


def test_a_missing_extra_names_its_install_command(cli, bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "labgrid", None)
    (bench.folder / "lab.yaml").write_text("targets: {board: {labgrid: env.yaml}}")
    code, output = cli("exec", "--target", "board", "--lab", bench.folder / "lab.yaml", "/bin/true")
    assert (code, "pip install" in output, "[labgrid]" in output) == (2, True, True), output


def test_the_schemas_take_our_own_files_and_refuse_mistakes(cli):
    suites, labs = (
        jsonschema.Draft202012Validator(json.loads(cli("schema", name)[1]))
        for name in ("suite", "lab")
    )
    for path in (*ROOT.glob("scenarios/*.yaml"), *ROOT.glob("examples/*/suite.yaml")):
        suites.validate(yaml.safe_load(path.read_text()))
    lab = yaml.load((ROOT / "examples/lab.yaml").read_text(), yaml.BaseLoader)
    labs.validate(
        json.loads(
            json.dumps(lab), object_hook=lambda keys: {k: as_an_editor(v) for k, v in keys.items()}
        )
    )
    assert len(load_lab(ROOT / "examples/lab.yaml", ())) == len(lab["targets"])
    subject = {"name": "a", "binary": "a"}
    for mistake in (
        {"limits": {"peak_rss": 10}},
        {"limits": {"startup_p95": "1 s"}},
        {"reqests": "x"},
    ):
        assert not suites.is_valid(
            {"subject": subject, "scenarios": [{"name": "a", "kind": "memory"} | mistake]}
        )
    assert not labs.is_valid({"targets": {"a": {"ssh": {"hots": "a"}}}})


def as_an_editor(value):
    return (
        int(value)
        if isinstance(value, str) and value.isdigit()
        else {"true": True}.get(str(value), value)
    )


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import hilbench._plugin", {"pydantic", "numpy", "yaml", "typer", "hilbench._record"}),
        ("import hilbench._cli", {"pydantic", "numpy", "yaml", "pytest", "paramiko"}),
    ],
)
def test_the_plugin_and_the_help_import_nothing_heavy(code, heavy):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not heavy & set(loaded.split())
