"""`hilbench verify` names every file that was changed, removed or added."""

import random
import subprocess

import pytest

from support.forgery import make_key


def test_an_untouched_run_verifies_even_though_it_failed(cli, real_run):
    code, output = cli("verify", real_run)
    assert code == 0
    assert "FAIL, follows from its raw samples" in output
    assert "not signed" in output
    subprocess.run(
        ["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=real_run, check=True, timeout=60
    )


def one_byte_changes(content, rng):
    """A bit flipped at the start, at the end and at random, each with its offset."""
    if not content:
        yield 0, b"\0"
        return
    for at in {0, rng.randrange(len(content)), len(content) - 1}:
        yield at, content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.needs("apt")
def test_one_changed_byte_in_any_file_is_found_and_named(cli, real_run, tmp_path):
    assert cli("sign", real_run, "--key", make_key(tmp_path / "key"))[0] == 0
    files = [path for path in real_run.rglob("*") if path.is_file()]
    names = {path.name for path in files}
    assert {"record.json", "report.html", "junit.xml", "stdout.log", "SHA256SUMS.sig"} <= names
    rng = random.Random(1)
    for path in files:
        whole = path.read_bytes()
        for at, changed in one_byte_changes(whole, rng):
            path.write_bytes(changed)
            code, output = cli("verify", real_run)
            mismatches = [line for line in output.splitlines() if "MISMATCH" in line]
            assert code == 1, (path, at)
            assert any(str(path.relative_to(real_run)) in line for line in mismatches), output
        path.write_bytes(whole)
    assert cli("verify", real_run)[0] == 0


@pytest.mark.parametrize(
    "name", ["record.json", "SHA256SUMS", "report.html", "evidence/01-start/stdout.log"]
)
def test_a_removed_file_is_named(cli, real_run, name):
    (real_run / name).unlink()
    code, output = cli("verify", real_run.parent)
    assert code == 1
    assert f"MISMATCH {name}" in output


def test_added_evidence_is_a_mismatch_but_a_file_beside_it_is_not(cli, real_run):
    (real_run / "covering letter.txt").write_text("Dear vendor")
    code, output = cli("verify", real_run)
    assert (code, "covering letter.txt" in output) == (0, True)
    (real_run / "evidence/extra.log").write_text("all well")
    code, output = cli("verify", real_run)
    assert (code, "evidence/extra.log: not listed" in output) == (1, True)
