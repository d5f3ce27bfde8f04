import json
import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._manifest import read_manifest, write_manifest
from reports import made_up


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True, timeout=60)
    return path


def forge(folder, change):
    """As someone would who knows to write the manifest again."""
    record = json.loads((folder / "record.json").read_text())
    change(record, {each["name"]: each for each in record["scenarios"]})
    (folder / "record.json").write_text(json.dumps(record))
    write_manifest(folder, read_manifest(folder))


def test_an_untouched_run_verifies_even_though_it_failed(cli, real_run):
    code, output = cli("verify", real_run)
    assert code == 0
    assert "FAIL, follows from its raw samples" in output
    assert "not signed" in output
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=real_run, check=True, timeout=60)


def test_one_changed_byte_in_any_file_is_found_and_named(cli, real_run, tmp_path):
    assert cli("sign", real_run, "--key", make_key(tmp_path / "key"))[0] == 0
    files = [path for path in real_run.rglob("*") if path.is_file()]
    assert {"record.json", "report.html", "junit.xml", "stdout.log", "SHA256SUMS.sig"} <= {path.name for path in files}
    chance = random.Random(1)
    for path in files:
        whole = path.read_bytes()
        for at in {0, chance.randrange(len(whole)), len(whole) - 1} if whole else {0}:
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 if whole else 0]) + whole[at + 1 :])
            code, output = cli("verify", real_run)
            mismatches = [line for line in output.splitlines() if "MISMATCH" in line]
            assert code == 1, (path, at)
            assert any(str(path.relative_to(real_run)) in line for line in mismatches), output
        path.write_bytes(whole)
    assert cli("verify", real_run)[0] == 0


@pytest.mark.parametrize("name", ["record.json", "SHA256SUMS", "report.html", "evidence/01-start/stdout.log"])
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


def pass_in_name_only(_, scenarios):
    scenarios["tiny"].update(verdict="pass", reason="")
    scenarios["tiny"]["measurements"]["peak_rss"]["verdict"] = "pass"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record, _: record.update(verdict="pass"), "recorded as pass, but its scenarios give fail"),
        (pass_in_name_only, "tiny: the verdict is recorded as pass"),
        (lambda _, each: each["cut"].update(verdict="pass", reason=""), "cut: the verdict is recorded as pass"),
        (lambda _, each: each["dies"].update(verdict="pass", reason=""), "dies: the verdict is recorded as pass"),
        (lambda _, each: each["cut"].update(expect=["crashes"]), "cut: cannot be judged"),
        (lambda _, each: each["small"].update(verdict="fail"), "small: the verdict is recorded as fail"),
        (lambda _, each: each["small"]["measurements"]["peak_rss"].update(value=1), "peak_rss is recorded as 1,"),
        (lambda _, each: each["small"]["measurements"]["peak_rss"].update(limit=1), "small: peak_rss is recorded"),
        (lambda _, each: each["start"]["samples"]["startup"].append(30), "start: "),
        (lambda _, each: each["start"]["samples"].clear(), "start: startup_p95 is recorded"),
        (lambda _, each: each["answers"]["measurements"]["accuracy"].update(interval=[0.6, 0.7]), "interval"),
    ],
)
def test_a_verdict_that_the_samples_do_not_give_is_found_under_a_fresh_manifest(cli, real_run, change, message):
    forge(real_run, change)
    code, output = cli("verify", real_run)
    assert code == 1
    assert message in output


def test_a_signature_ties_the_run_to_a_key(cli, bench):
    ours, theirs = make_key(bench.folder / "ours"), make_key(bench.folder / "theirs")
    scenario = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
    folder, trusted = bench.run(scenario, options=["--sign-key", ours]).folder, ("--signer", f"{ours}.pub")
    assert "signed by the trusted key" in cli("verify", folder, *trusted)[1]
    assert "could be anyone's" in cli("verify", folder)[1]

    forge(folder, lambda record, _: record["target"].update(emulated=False))
    assert "not a good signature" in cli("verify", folder)[1]
    assert cli("sign", folder, "--key", theirs)[0] == 1
    (folder / "SHA256SUMS.sig").unlink()
    assert cli("verify", folder)[0] == 0  # which is all that an unsigned manifest can tell
    assert cli("verify", folder, *trusted)[0] == 1
    assert cli("sign", folder, "--key", theirs)[0] == 0
    code, output = cli("verify", folder, *trusted)
    assert (code, "not a trusted one" in output) == (1, True)


def test_a_bad_key_is_refused_before_the_last_run_is_moved(cli, bench):
    folder = made_up.saved(made_up.record(made_up.fault()), bench.folder / "out")
    suite = bench.write({"kind": "memory"})
    code, output = cli("run", suite, "--target", "local", "--out", folder, "--sign-key", bench.folder / "model.bin")
    assert (code, "cannot sign with it" in output) == (2, True)
    assert cli("verify", folder)[0] == 0


NAMES = st.text(st.sampled_from("ab \\\n\r*中"), min_size=1, max_size=8)


@given(st.lists(NAMES, min_size=1, max_size=3, unique=True))
def test_the_manifest_holds_any_file_name(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for name in names:
        (folder / name).write_text(name)
    write_manifest(folder, names)
    assert list(read_manifest(folder)) == names
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True, timeout=60)
