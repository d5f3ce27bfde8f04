"""Runs the specimens on several targets, and tabulates what each target can judge."""

import argparse
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml
from _common import ROOT, progress, run_suite

from hilbench._record import ScenarioResult

SUITE = ROOT / "tests/specimens/suite.yaml"
_SUITES = (SUITE, SUITE.with_name("power_cuts.yaml"))
_ROW_KEYS = ("kind", "fault", "filesystem")
_TARGETS = ("qemu-a7", "qemu-a7-minimal", "qemu-a53", "qemu-a53/armv7", "qemu-riscv64")
# A skip is right only if it says what the target lacks.
_NAMES_A_LACK = re.compile(
    r"lacks the capability|the kernel gives no|CONFIG_|only a 32-bit ARM kernel|on tmpfs"
    r"|cannot cut the power of|cannot be cut"
)


def expected_verdict(result: ScenarioResult) -> str:
    return "fail" if result.name.startswith("bad-") else "pass"


def is_wrong(result: ScenarioResult) -> bool:
    if result.verdict == "skipped":
        return not _NAMES_A_LACK.search(result.reason)
    return result.verdict != expected_verdict(result)


def table(results: Mapping[str, Sequence[ScenarioResult]]) -> Iterator[str]:
    """In Markdown: a row for each kind or fault, a column for each target, and why any skips."""
    row_of = {
        scenario["name"]: ": ".join(scenario[key] for key in _ROW_KEYS if key in scenario)
        for suite in _SUITES
        for scenario in yaml.safe_load(suite.read_text())["scenarios"]
    }
    reasons: list[str] = []

    def cell(target: str, row: str) -> str:
        among = [result for result in results[target] if row_of[result.name] == row]
        if not among or any(map(is_wrong, among)):
            return "WRONG"
        skipped = [result for result in among if result.verdict == "skipped"]
        if not skipped:
            return "pass"
        if skipped[0].reason not in reasons:
            reasons.append(skipped[0].reason)
        word = "skip" if len(skipped) == len(among) else "some skip"
        return f"{word} ({reasons.index(skipped[0].reason) + 1})"

    yield "| Scenario | " + " | ".join(f"`{target}`" for target in results) + " |"
    yield "|---" * (1 + len(results)) + "|"
    for row in dict.fromkeys(row_of.values()):
        yield f"| `{row}` | " + " | ".join(cell(target, row) for target in results) + " |"
    if reasons:
        yield ""
    for number, reason in enumerate(reasons, 1):
        yield f"{number}. {reason}"


def compare_targets(arguments: Sequence[str]) -> None:
    """Exits 1 if any verdict is wrong."""
    parser = argparse.ArgumentParser(prog="verdicts.py targets", description=__doc__)
    parser.add_argument(
        "targets",
        nargs="*",
        default=_TARGETS,
        metavar="TARGET",
        help="one target, as --target takes it",
    )
    parser.add_argument("--lab", type=Path, help="the lab file")
    given = parser.parse_args(arguments)
    options = ["--lab", given.lab] if given.lab else []
    results = {}
    for target in given.targets:
        progress(f"the specimens on {target}")
        records = [run_suite(suite, target, *options, show_progress=True) for suite in _SUITES]
        results[target] = [result for record in records for result in record.scenarios]
    print(*table(results), sep="\n")
    wrong = [
        f"{target}: {result.name}: {result.verdict} ({result.reason})"
        for target, found in results.items()
        for result in filter(is_wrong, found)
    ]
    print(f"\n{sum(map(len, results.values()))} verdicts, {len(wrong)} wrong", *wrong, sep="\n")
    if wrong:
        sys.exit(1)
