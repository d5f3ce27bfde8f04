"""Result folders that were judged by rules 1 still verify, report and compare.

rules_1.tar.xz holds two that commit 551b62d wrote, of tests/specimens/specimen.c on qemu-a7-exact.
`mixed` has every kind and every verdict. `with-baseline` is signed, and passed though it lacks one
of its baseline's scenarios, as rules 1 allowed. Folders like these are in the field. If a test
fails, fix the bench, not the archive.
"""

import io

import pypdf
import pytest

from hilbench._reports import formats
from support.forgery import forge


@pytest.mark.needs("apt")
def test_it_verifies_by_the_rules_that_judged_it(cli, old):
    code, output = cli("verify", old / "mixed")
    assert (code, "judged again by rules 1" in output) == (0, True), output
    code, output = cli("verify", old / "with-baseline", "--signer", old / "signer.pub")
    assert (code, "made under rules 1, is taken as recorded" in output) == (0, True), output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda record, _: record.update(verdict="pass"),
            "recorded as pass, but its scenarios give fail",
        ),
        (
            lambda _, scenarios: scenarios["tiny"].update(verdict="pass", reason=""),
            "tiny: the verdict is recorded as pass",
        ),
        (
            lambda _, scenarios: scenarios["mapped"].update(verdict="pass", reason=""),
            "mapped: the verdict is recorded as pass",
        ),
        (
            lambda _, scenarios: scenarios["no-room"].update(verdict="pass", reason=""),
            "no-room: the verdict is recorded as pass",
        ),
        (
            lambda _, scenarios: scenarios["dies"].update(verdict="error"),
            "dies: the verdict is recorded as error",
        ),
        (
            lambda _, scenarios: scenarios["small"].update(verdict="fail", reason="x"),
            "small: the verdict is recorded as fail",
        ),
        (
            lambda _, scenarios: scenarios["start"]["samples"].update(startup=[1, 2, 3]),
            "start: startup_p95 is recorded",
        ),
        (
            lambda _, scenarios: scenarios["test_mine.py::test_size"]["samples"].update(
                peak_rss=[1]
            ),
            "peak_rss is recorded",
        ),
    ],
)
def test_a_change_to_it_is_still_found(cli, old, change, message):
    forge(old / "mixed", change)
    code, output = cli("verify", old / "mixed")
    assert (code, message in output) == (1, True), output


# Bencher's format is of one run, and these have no profile to fold.
@pytest.mark.parametrize("suffix", sorted(formats().keys() - {".json", ".folded"}))
def test_it_reports_in_every_format(cli, old, suffix):
    out = old / f"report{suffix}"
    code, output = cli("report", old / "mixed", old / "with-baseline", "--out", out)
    assert code == 0, output
    if suffix == ".pdf":
        pages = pypdf.PdfReader(io.BytesIO(out.read_bytes())).pages
        text = "".join(page.extract_text() for page in pages)
    else:
        text = out.read_text()
    assert all(name in text for name in ("tiny", "mapped", "endures", "test_size"))


def test_its_sound_figures_export_to_bencher(cli, old):
    assert cli("report", old / "mixed", "--out", old / "figures.json")[0] == 0
    text = (old / "figures.json").read_text()
    assert ("/start/startup_p95 (emulated" in text, "/dies/" in text) == (True, False)


def test_it_compares_with_an_old_run(cli, old):
    assert cli("compare", old / "mixed", old / "mixed")[0] == 0
    assert cli("compare", old / "mixed", old / "with-baseline")[0] == 4


@pytest.mark.parametrize(("step", "code"), [("", 0), ("hold=4000000", 1)])
@pytest.mark.needs("qemu")
def test_it_is_the_baseline_of_a_new_run(cli, bench, old, step, code):
    scenario = {
        "name": "small",
        "kind": "memory",
        "requests": "requests.txt",
        "limits": {"peak_rss": "10 MiB"},
    }
    arguments = f"{step} load=model.bin say=READY serve sum"
    result = bench.run(
        scenario,
        target="qemu-a7-exact",
        args=arguments,
        options=["--baseline", old / "with-baseline"],
    )
    assert result.code == code, result.output
    assert "too old to say whether the subject was started alike" in result.output
    assert cli("compare", old / "with-baseline", result.folder)[0] == code
    assert cli("verify", result.folder)[0] == 0
