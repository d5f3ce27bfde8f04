"""The plugin's options for a baseline and a signature."""

import json
import subprocess

import pytest

from support.bench import QUICK


@pytest.fixture
def measure(pytester, monkeypatch):
    """Runs a test that records a size, well within its limit, and gives pytest's result."""
    pytester.makepyfile("""
        import os

        def test_size(hil_target):
            hil_target.record("size", int(os.environ["MIB"]) << 20, "bytes", limit="1 GiB")
    """)

    def run(mebibytes, out, *options):
        monkeypatch.setenv("MIB", str(mebibytes))
        return pytester.runpytest_subprocess(
            "--hil-target=local", f"--hil-out={out}", *QUICK, *options
        )

    return run


def test_a_regression_against_the_baseline_fails_unless_the_threshold_allows_it(pytester, measure):
    def record(out):
        return json.loads((pytester.path / out / "record.json").read_text())

    assert measure(100, "old").ret == 0

    assert measure(120, "grown", "--hil-baseline=old").ret == 1
    assert record("grown")["reason"].startswith("regressed against the baseline")

    assert measure(120, "allowed", "--hil-baseline=old", "--hil-threshold=25 %").ret == 0
    assert record("allowed")["baseline"]["threshold"] == 0.25
    assert "--hil-baseline old --hil-threshold '25 %'" in record("allowed")["command"]


def test_a_threshold_without_a_baseline_is_refused(measure):
    done = measure(100, "out", "--hil-threshold=25 %")
    assert (done.ret, "without a baseline" in done.stderr.str()) == (2, True)


@pytest.mark.needs("apt")
def test_the_results_are_signed_with_the_key_and_a_bad_key_runs_nothing(pytester, measure, cli):
    key = pytester.path / "key"
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True, timeout=60
    )
    assert measure(100, "signed", f"--hil-sign-key={key}").ret == 0
    code, output = cli("verify", pytester.path / "signed", "--signer", f"{key}.pub")
    assert (code, "signed by the trusted key" in output) == (0, True), output

    done = measure(100, "unsigned", "--hil-sign-key=absent")
    assert (done.ret, "cannot sign with it" in done.stderr.str()) == (2, True)
    assert not (pytester.path / "unsigned/record.json").exists()
