"""The table of what each target can judge, from made-up verdicts."""

import importlib
from types import SimpleNamespace

import pytest

from support.bench import ROOT


@pytest.mark.parametrize(
    ("verdict", "reason", "cell"),
    [
        ("fail", "", "pass"),
        ("pass", "", "WRONG"),
        ("error", "", "WRONG"),
        ("skipped", "the subject never read model.bin", "WRONG"),
        ("skipped", "the kernel gives no tmpfs (that needs CONFIG_TMPFS)", "skip (1)"),
    ],
)
def test_a_faulty_specimen_must_fail_or_name_what_is_lacking(monkeypatch, verdict, reason, cell):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    result = SimpleNamespace(name="bad-sigbus-with-no-room", verdict=verdict, reason=reason)
    lines = list(importlib.import_module("_specimens").table({"board": [result]}))
    assert f"| `fault: tmpfs-full` | {cell} |" in lines
    assert "| `soak` | WRONG |" in lines, "a specimen that did not run is no pass"
    assert (f"1. {reason}" in lines) == cell.startswith("skip")
