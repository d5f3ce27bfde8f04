"""The import rules in pyproject.toml refuse what they are meant to."""

import os
import re
import shutil
import subprocess

from support.bench import ROOT, SCRIPTS

PACKAGES = [
    "base/hilbench_base",
    "bench/hilbench",
    "images/hilbench_images",
    "toolchain/hilbench_toolchain",
]
# A planted module, its content, and how the linter names the violation.
VIOLATIONS = [
    ("hilbench/_flat.py", "", "- hilbench._flat\n"),
    ("hilbench/_judging/up.py", "import hilbench._run", "hilbench._judging.up -> hilbench._run"),
    ("hilbench_base/up.py", "import hilbench_images", "hilbench_base.up -> hilbench_images"),
    ("hilbench/_scenarios/a.py", "import hilbench._targets", "_scenarios.a -> hilbench._targets"),
    ("hilbench/_scenarios/b.py", "import paramiko", "hilbench._scenarios.b -> paramiko"),
    ("hilbench/_reports/c.py", "import hilbench._probe", "hilbench._reports.c -> hilbench._probe"),
    ("hilbench/_suite/ping.py", "import hilbench._suite.pong", "No cycles are allowed in"),
    ("hilbench/_suite/pong.py", "import hilbench._suite.ping", "allowed in hilbench._suite."),
]


def test_each_planted_violation_is_named(tmp_path):
    for package in map(ROOT.joinpath, PACKAGES):
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(package, tmp_path / package.name, symlinks=True, ignore=caches)
    for name, content, _ in VIOLATIONS:
        (tmp_path / name).write_text(content)
    done = subprocess.run(
        [SCRIPTS / "lint-imports", "--config", ROOT / "pyproject.toml", "--no-cache"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "200"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1
    assert re.search(r"Contracts: 0 kept, \d+ broken", done.stdout), done.stdout
    assert [named for _, _, named in VIOLATIONS if named not in done.stdout] == [], done.stdout
