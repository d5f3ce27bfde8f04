"""pico-claw's accuracy on public data, scored by the bench on the C engine.

CAIS and the SMP2020 sample state no licence, so they are read from $HILBENCH_DATA and never
downloaded.
"""

import json
import os
import platform
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from _common import ROOT, Row, claw_subject, clawtool, run_parts, run_suite, write_suite

from hilbench._targets.discovery import arch_of
from hilbench_base.marks import Mark, format_marks
from hilbench_toolchain.engine import build_claw

_ANSWER = r"^\w+\t([^\t]*)"
_VALUES = r"^(?:[^\t]*\t){4}[^\t]*|\t([^\t=]+)=([^\t]*)"
_VALUE_METRICS = ("accuracy", "value_f1", "value_precision", "value_recall", "command_accuracy")
_SMP_EXAMPLES = 10  # for each intent
_SMP_DRAWS = 5

Pair = tuple[str, str]  # a text and its intent


def _data(name: str) -> str:
    path = Path(os.environ.get("HILBENCH_DATA", ""), name)
    if not path.is_file():
        sys.exit(f"put {name} below $HILBENCH_DATA; docs/figures.md says where it comes from")
    return path.read_text(encoding="utf-8")


def _write(path: Path, columns: Pair, pairs: Iterable[Pair]) -> Path:
    rows = (json.dumps(dict(zip(columns, pair, strict=True))) for pair in pairs)
    path.write_text("\n".join(rows))
    return path


def _score(examples: Path, datasets: Iterable[Path], **keys: str) -> list[dict[str, float]]:
    """Exports a model, and gives its measurements on each data set."""
    model = examples.with_name("model.pcla")
    clawtool("export", "intents", examples, "--out", model)
    subject = claw_subject(build_claw(arch_of(platform.machine())), model)
    scenarios = [
        {"kind": "accuracy", "dataset": str(dataset), "answer": _ANSWER, **keys}
        for dataset in datasets
    ]
    record = run_suite(write_suite(model.parent, subject, scenarios), "local")
    return [
        {name: each.value for name, each in result.measurements.items() if each.value is not None}
        for result in record.scenarios
    ]


def _value_table(examples: Path, datasets: list[Path]) -> Iterator[Row]:
    yield "", *_VALUE_METRICS
    for dataset, scores in zip(datasets, _score(examples, datasets, values=_VALUES), strict=True):
        yield dataset.stem, *(f"{scores[name]:.2%}" for name in _VALUE_METRICS)


def smp2020(folder: Path) -> Iterator[Row]:
    """Ten examples of each intent, and top-1 on the rest. Like phrasings lie together."""
    by_intent = defaultdict(list)
    for row in map(json.loads, _data("smp2020/sample.jsonl").splitlines()):
        by_intent[row["intent"]].append((row["text"], row["intent"]))
    # Options were compared on each intent's first 25 rows and every third one, and on no others.
    untuned = {
        pair
        for pairs in by_intent.values()
        for place, pair in enumerate(pairs)
        if place >= 25 and place % 3
    }

    def measure(choose: Callable[[list[Pair]], list[Pair]]) -> list[float]:
        chosen = [pair for pairs in by_intent.values() for pair in choose(pairs)]
        rest = [pair for pairs in by_intent.values() for pair in pairs if pair not in chosen]
        datasets = [
            _write(folder / "rest.jsonl", ("input", "expected"), rest),
            _write(folder / "new.jsonl", ("input", "expected"), filter(untuned.__contains__, rest)),
        ]
        examples = _write(folder / "train.jsonl", ("text", "intent"), chosen)
        return [scores["accuracy"] for scores in _score(examples, datasets)]

    def evenly(pairs: list[Pair]) -> list[Pair]:
        return [pairs[place] for place in np.linspace(0, len(pairs) - 1, _SMP_EXAMPLES, dtype=int)]

    results = {"evenly spaced": measure(evenly)}
    draws = [
        measure(partial(random.Random(seed).sample, k=_SMP_EXAMPLES)) for seed in range(_SMP_DRAWS)
    ]
    results |= {f"at random, seed {seed}": scores for seed, scores in enumerate(draws)}
    results["at random, mean"] = np.mean(draws, axis=0).tolist()
    yield "examples", "top-1 on the rest", "on rows that chose no option"
    for name, scores in results.items():
        yield name, *(f"{score:.2%}" for score in scores)


def _cais(split: str) -> Iterator[Pair]:
    """A request is a line for each character, with a tag that begins, continues or ends a value."""
    requests = _data(f"cais/ch.{split}").strip().split("\n\n")
    for request, intent in zip(requests, _data(f"cais/ch.{split}.intent").split(), strict=True):
        text = ""
        marks: list[Mark] = []
        for character, tag in (line.rsplit(" ", 1) for line in request.splitlines()):
            end = len(text) + len(character)
            if tag[0] in "BS":
                marks.append(Mark(len(text), end, tag[2:]))
            elif tag[0] in "IE":
                marks[-1] = marks[-1]._replace(end=end)
            text += character
        yield format_marks(text, marks), intent


def cais(folder: Path) -> Iterator[Row]:
    datasets = [
        _write(folder / f"{split}.jsonl", ("input", "expected"), _cais(split))
        for split in ("valid", "test")
    ]
    return _value_table(
        _write(folder / "train.jsonl", ("text", "intent"), _cais("train")), datasets
    )


def snips(folder: Path) -> Iterator[Row]:
    clawtool("data", "snips", "--out", folder)
    return _value_table(folder / "train.jsonl", [folder / "test.jsonl"])


def devices(folder: Path) -> Iterator[Row]:
    """The model-labelled commands that the shipped suites use."""
    yield "", *_VALUE_METRICS
    for name in ("device", "device-zh"):
        examples = folder / "examples.csv"
        examples.write_bytes((ROOT / "scenarios" / name / examples.name).read_bytes())
        (scores,) = _score(examples, [ROOT / "scenarios" / name / "cases.jsonl"], values=_VALUES)
        yield name, *(f"{scores[metric]:.2%}" for metric in _VALUE_METRICS)


if __name__ == "__main__":
    run_parts([smp2020, snips, cais, devices])
