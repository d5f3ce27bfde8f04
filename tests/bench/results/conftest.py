import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def old(tmp_path):
    """The result folders in rules_1.tar.xz, which test_rules_1.py describes."""
    archive = Path(__file__).with_name("rules_1.tar.xz")
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True, timeout=60)
    return tmp_path
