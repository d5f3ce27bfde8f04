"""The cases of an accuracy scenario, and the answers that a reference gave to them."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hilbench._scenarios.answers import numbers_in
from hilbench._scenarios.sample_folder import read_samples, requests_for_samples, shown
from hilbench._scenarios.tensors import TensorDataset
from hilbench._scenarios.values import Value, read_expected_values
from hilbench_base.columns import Columns
from hilbench_base.errors import UsageError
from hilbench_base.tables import read_columns, read_table
from hilbench_base.text import quote


class Case(NamedTuple):
    """One request, and its label."""

    name: str  # in logs and references: the input, a tensor's number or a sample's path
    input: str
    expected: str | None  # None if it has no label. Only a text file can give an empty one.
    values: Sequence[Value] = ()  # that its reply should give, if the scenario scores values


class Selection(NamedTuple):
    """The cases that were chosen from a data set."""

    cases: list[Case]
    dataset_size: int
    files: Mapping[str, Path] = {}  # the samples that the target needs, by their paths there
    has_label_files: bool = False


def _check_numeric(label: str | None, place: object) -> None:
    if label and numbers_in(label) is None:
        raise UsageError(f"{place}: `tolerance` compares numbers, and {quote(label)} is not one")


def _read_cases(path: Path, *, labelled: bool, numeric: bool, with_values: bool) -> list[Case]:
    required = ["input", "expected"] if labelled else ["input"]
    if with_values:
        rows = read_columns(path, Columns(required, ["expected", "values"], nested=["values"]))
        inputs = read_expected_values(path, rows)
    else:
        rows = read_table(path, required, ["expected"])
        inputs = [(row.cells["input"], []) for row in rows]
    cases = []
    for row, (text, values) in zip(rows, inputs, strict=True):
        place = f"{path}:{row.line}"
        expected = row.cells["expected"].strip()
        if "\r" in text or "\n" in text:
            raise UsageError(f"{place}: the input spans lines, but a request is one; join them")
        if numeric:
            _check_numeric(expected, place)
        cases.append(Case(text, text, expected or None, values))
    return cases


def stratified_sample(labels: Sequence[str | None], size: int, seed: int) -> list[int]:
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


class CaseChooser(NamedTuple):
    """Draws a seeded sample of `size` cases from a data set of any form."""

    size: int | None
    seed: int
    labelled: bool  # whether every case needs a label
    numeric: bool  # whether each label must be a list of numbers
    attached: bool  # whether a request carries its sample, so that the target needs no copy
    with_values: bool = False  # whether a table's marks and its `values` column are read

    def choose(self, dataset: Path | TensorDataset) -> Selection:
        if isinstance(dataset, TensorDataset):
            return self._from_tensors(dataset)
        if dataset.is_dir():
            return self._from_folder(dataset)
        cases = _read_cases(
            dataset, labelled=self.labelled, numeric=self.numeric, with_values=self.with_values
        )
        chosen = self._indexes([case.expected for case in cases])
        return Selection([cases[index] for index in chosen], len(cases))

    def _indexes(self, labels: Sequence[str | None]) -> list[int]:
        return stratified_sample(labels, self.size or len(labels), self.seed)

    def _from_tensors(self, dataset: TensorDataset) -> Selection:
        tensors = dataset.cases()
        cases = []
        for index in self._indexes(tensors.labels):
            request, label = tensors[index]
            cases.append(Case(f"#{index + dataset.skip}", request, label or None))
        return Selection(cases, len(tensors))

    def _from_folder(self, folder: Path) -> Selection:
        samples, has_label_files = read_samples(folder, labelled=self.labelled)
        labels = dict(samples[index] for index in self._indexes([each.label for each in samples]))
        requests, files = requests_for_samples(folder, list(labels), attached=self.attached)
        if self.numeric:
            for name, label in labels.items():
                _check_numeric(label, folder / shown(name))
        cases = [Case(shown(name), request, labels[name]) for name, request in requests.items()]
        return Selection(cases, len(samples), files, has_label_files)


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
