import subprocess
import sys
from importlib.metadata import version

import pytest


def test_the_version(cli):
    assert cli("--version") == (0, f"hilbench {version('hilbench')}\n")


def test_a_missing_extra_names_its_install_command(cli, bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "labgrid", None)
    (bench.folder / "lab.yaml").write_text("targets: {board: {labgrid: env.yaml}}")
    code, output = cli("exec", "--target", "board", "--lab", bench.folder / "lab.yaml", "/bin/true")
    assert (code, "pip install" in output, "[labgrid]" in output) == (2, True, True), output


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
