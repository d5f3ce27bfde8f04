"""What `clawtool` says of itself."""

from importlib.metadata import version

from hilbench_base.architectures import ARCHITECTURES
from support.claw import clawtool


def test_version_is_that_of_the_distribution():
    result = clawtool("--version")
    assert (result.returncode, result.stdout) == (0, f"clawtool {version('hilbench')}\n")


def test_an_unknown_architecture_is_refused_with_the_known_ones(tmp_path):
    result = clawtool("build", "--arch", "vax", "--out", tmp_path)
    assert result.returncode == 2
    for name in ARCHITECTURES:
        assert f"'{name}'" in result.stderr
