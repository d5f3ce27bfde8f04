import pytest

from support.bench import ROOT, run_suite


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run_suite(
        ROOT / "tests/specimens/suite.yaml", "qemu-a7", tmp_path_factory.mktemp("specimens")
    )


@pytest.mark.needs("qemu")
def test_every_verdict_is_right_and_for_the_right_reason(result, cli):
    wrong = [
        f"{each['name']}: {each['verdict']} ({each['reason']})"
        for each in result.record["scenarios"]
        if each["verdict"] != ("fail" if each["name"].startswith("bad-") else "pass")
    ]
    assert not wrong, "\n".join(wrong)
    reasons = {
        "bad-too-much-between-two": "peak_rss is 5.",
        "bad-first-page-only": "populated is 0.",
        "bad-late-faults": "minor_faults is 2",
        "bad-trusts-a-corrupt-file": "outcome: corrupts",
        "bad-sigbus-on-a-bad-block": (
            "SIGBUS at offset 0x8000 of model.bin, a page that could not be read"
        ),
        "bad-sigbus-with-no-room": "whose file system is full",
        "bad-over-the-cap": "outcome: killed",
        "bad-misaligned": "a misaligned access (BUS_ADRALN)",
        "bad-answers-drift": "changed_answers is 10,",
        "bad-soak-leak": "growth_72h",
    }
    for name, reason in reasons.items():
        assert reason in result[name]["reason"]
    assert any("oom" in line.lower() for line in result["bad-over-the-cap"]["details"]["kernel"])
    assert cli("verify", result.folder)[0] == 0
