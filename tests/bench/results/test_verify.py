import json
import random
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import judge, python_criteria
from hilbench._record.details import Details
from hilbench._results.baseline import Baseline
from hilbench._results.folder import ResultFolder
from hilbench._results.manifest import read_manifest, write_manifest
from support import made_up
from support.forgery import forge


def make_key(path):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True, timeout=60
    )
    return path


def test_an_untouched_run_verifies_even_though_it_failed(cli, real_run):
    code, output = cli("verify", real_run)
    assert code == 0
    assert "FAIL, follows from its raw samples" in output
    assert "not signed" in output
    subprocess.run(
        ["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=real_run, check=True, timeout=60
    )


def test_one_changed_byte_in_any_file_is_found_and_named(cli, real_run, tmp_path):
    assert cli("sign", real_run, "--key", make_key(tmp_path / "key"))[0] == 0
    files = [path for path in real_run.rglob("*") if path.is_file()]
    assert {"record.json", "report.html", "junit.xml", "stdout.log", "SHA256SUMS.sig"} <= {
        path.name for path in files
    }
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


def pass_in_name_only(_, scenarios):
    scenarios["tiny"].update(verdict="pass", reason="")
    scenarios["tiny"]["measurements"]["peak_rss"]["verdict"] = "pass"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda record, _: record.update(verdict="pass"),
            "recorded as pass, but its scenarios give fail",
        ),
        (pass_in_name_only, "tiny: the verdict is recorded as pass"),
        (
            lambda _, each: each["cut"].update(verdict="pass", reason=""),
            "cut: the verdict is recorded as pass",
        ),
        (
            lambda _, each: each["dies"].update(verdict="pass", reason=""),
            "dies: the verdict is recorded as pass",
        ),
        (lambda _, each: each["cut"].update(expect=["crashes"]), "cut: cannot be judged"),
        (
            lambda _, each: each["small"].update(verdict="fail"),
            "small: the verdict is recorded as fail",
        ),
        (
            lambda _, each: each["small"]["measurements"]["peak_rss"].update(value=1),
            "peak_rss is recorded as 1,",
        ),
        (
            lambda _, each: each["small"]["measurements"]["peak_rss"].update(limit=1),
            "small: peak_rss is recorded",
        ),
        (lambda _, each: each["start"]["samples"]["startup"].append(30), "start: "),
        (lambda _, each: each["start"]["samples"].clear(), "start: startup_p95 is recorded"),
        (
            lambda _, each: each["answers"]["measurements"]["accuracy"].update(interval=[0.6, 0.7]),
            "interval",
        ),
    ],
)
def test_a_verdict_that_the_samples_do_not_give_is_found_under_a_fresh_manifest(
    cli, real_run, change, message
):
    forge(real_run, change)
    code, output = cli("verify", real_run)
    assert code == 1
    assert message in output


VERDICTS = ("pass", "fail", "error", "skipped")


def one_of_each_verdict():
    """Named for their verdicts, from a kind and from a Python test."""
    size = python_criteria("python-pass", {"size": Metric("count", "size", max)}, {"size": 2})
    sized = Findings({"size": [1]})
    return [
        made_up.memory(name="pass"),
        made_up.memory(11 * made_up.MIB, name="fail"),
        made_up.planned(made_up.scenario("memory", "error"), "error", "the link was lost"),
        made_up.skipped("skipped"),
        judge(size, sized),
        judge(
            replace(size, name="python-fail"),
            replace(sized, details=Details(failure="assert 1 == 2")),
        ),
        judge(replace(size, name="python-error"), sized.interrupt("error", "cannot tidy")),
        judge(python_criteria("python-skipped", {}, {}), Findings()),
    ]


def test_every_verdict_forged_into_every_other_is_found(cli, tmp_path):
    folder = made_up.saved(made_up.record(*one_of_each_verdict()), tmp_path / "out")
    code, output = cli("verify", folder)
    assert (code, "judged again by rules 2" in output) == (0, True), output
    honest = (folder / "record.json").read_text()
    for position, result in enumerate(json.loads(honest)["scenarios"]):
        assert result["name"].endswith(result["verdict"])
        for verdict in set(VERDICTS) - {result["verdict"]}:
            (folder / "record.json").write_text(honest)
            forge(
                folder,
                lambda record, _, at=position, to=verdict: record["scenarios"][at].update(
                    verdict=to, reason="x"
                ),
            )
            code, output = cli("verify", folder)
            assert (code, f" {result['name']}: the verdict is recorded as {verdict}" in output) == (
                1,
                True,
            ), output


def drop_the_broken_limit(_, scenarios):
    scenarios["fail"].update(verdict="pass", reason="")
    del scenarios["fail"]["measurements"]["peak_rss"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda record, _: record.update(verdict="error"),
            "recorded as error, but its scenarios give fail",
        ),
        (
            lambda record, _: record.update(verdict="incomplete"),
            "recorded as incomplete, but its scenarios give fail",
        ),
        (lambda record, _: record.update(rules=1), "it claims rules 1"),
        (drop_the_broken_limit, "fail: peak_rss has samples, but is not recorded"),
        (lambda record, _: record.update(baseline=None), "it holds no comparison"),
        (lambda record, _: record["baseline"]["gaps"].clear(), "does not come out as recorded"),
        (
            lambda record, _: record["baseline"]["changes"][0].update(verdict="improvement"),
            "does not come out",
        ),
    ],
)
def test_a_forged_run_or_comparison_is_found(cli, tmp_path, change, message):
    earlier = made_up.record(made_up.memory(name="pass"), made_up.memory(name="dropped"))
    record, folder = made_up.record(*one_of_each_verdict()), ResultFolder(tmp_path / "out")
    Baseline(tmp_path, earlier, None).apply(record, folder.evidence())
    folder.close(record)
    assert cli("verify", folder.path)[0] == 0
    forge(folder.path, change)
    code, output = cli("verify", folder.path)
    assert (code, message in output) == (1, True), output


def test_a_signature_ties_the_run_to_a_key(cli, bench):
    ours, theirs = make_key(bench.folder / "ours"), make_key(bench.folder / "theirs")
    scenario = {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
    folder, trusted = (
        bench.run(scenario, options=["--sign-key", ours]).folder,
        ("--signer", f"{ours}.pub"),
    )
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
    code, output = cli(
        "run", suite, "--target", "local", "--out", folder, "--sign-key", bench.folder / "model.bin"
    )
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
    subprocess.run(
        ["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True, timeout=60
    )
