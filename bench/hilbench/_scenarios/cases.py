"""The cases of an accuracy scenario, and the answers that a reference gave to them."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hilbench._scenarios.answers import numbers_in
from hilbench._scenarios.tensors import TensorDataset
from hilbench_base.errors import UsageError
from hilbench_base.tables import read_table
from hilbench_base.text import quote


class Case(NamedTuple):
    """One request, and its label. `expected` is empty if it has none."""

    name: str  # in logs and references: the input, or for a tensor its number
    input: str
    expected: str


def _read_cases(path: Path, *, labelled: bool, numeric: bool) -> list[Case]:
    required = ["input", "expected"] if labelled else ["input"]
    cases = []
    for row in read_table(path, required, ["expected"]):
        place = f"{path}:{row.line}"
        text = row.cells["input"]
        expected = row.cells["expected"].strip()
        if "\r" in text or "\n" in text:
            raise UsageError(f"{place}: the input spans lines, but a request is one; join them")
        if numeric and expected and numbers_in(expected) is None:
            raise UsageError(
                f"{place}: `tolerance` compares numbers, and {quote(expected)} is not one"
            )
        cases.append(Case(text, text, expected))
    return cases


def stratified_sample(labels: Sequence[str], size: int, seed: int) -> list[int]:
    """The indexes, in order, of a proportionally stratified sample of the cases.

    It is a systematic sample, with a random start, of the cases grouped by label and shuffled. So
    every case is equally likely, and each label keeps its share to within one case.
    """
    population = len(labels)
    if size >= population:
        return list(range(population))
    uniform = random.Random(seed).random  # the one method that Python promises to keep stable
    label_order = {label: uniform() for label in dict.fromkeys(labels)}
    grouped = sorted(range(population), key=lambda index: (label_order[labels[index]], uniform()))
    start = int(uniform() * population)
    return sorted(grouped[(step * population + start) // size] for step in range(size))


def choose_cases(
    dataset: Path | TensorDataset, size: int | None, seed: int, *, labelled: bool, numeric: bool
) -> tuple[list[Case], int]:
    """A seeded sample, and how many cases it was drawn from."""
    if isinstance(dataset, Path):
        cases = _read_cases(dataset, labelled=labelled, numeric=numeric)
        chosen = stratified_sample([case.expected for case in cases], size or len(cases), seed)
        return [cases[index] for index in chosen], len(cases)
    tensors = dataset.cases()
    chosen = stratified_sample(tensors.labels, size or len(tensors), seed)
    return [Case(f"#{index + dataset.skip}", *tensors[index]) for index in chosen], len(tensors)


def read_reference(path: Path, cases: Sequence[Case]) -> list[str | None]:
    """From an earlier run's answers.jsonl, or any table with the columns `input` and `answer`."""
    rows = read_table(path, ["input"], ["answer"])
    answers = {row.cells["input"]: row.cells["answer"].strip() or None for row in rows}
    if not any(answers.values()):
        raise UsageError(f"{path}: holds no answers; it needs the columns `input` and `answer`")
    for case in cases:
        if case.name not in answers:
            problem = f"has no row for the input {quote(case.name)}"
            raise UsageError(f"{path}: {problem}; make it from the same cases")
    return [answers[case.name] for case in cases]
