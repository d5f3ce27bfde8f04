"""What each cut costs, on examples that the head being judged was not trained on."""

import random
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbench_toolchain.intents.encoder import Encoder, Floats, encode
from hilbench_toolchain.intents.examples import Examples
from hilbench_toolchain.intents.head import Head, fit_head
from hilbench_toolchain.intents.vocabulary import Vocabulary

_MOST_EXAMPLES = 1_200
_FOLDS = 4
_MOST_CONFUSIONS = 10


class Labelled(NamedTuple):
    text: str
    label: int


def vectors_of(examples: list[Labelled], encoder: Encoder, vocabulary: Vocabulary) -> Floats:
    return encode(
        encoder, [vocabulary.tokenize(text, len(encoder.positions)) for text, _ in examples]
    )


def float_size(encoder: Encoder) -> int:
    linears = [
        each
        for it in encoder.layers
        for each in (it.query_key_value, it.attended, it.expand, it.contract)
    ]
    return encoder.embeddings.nbytes + sum(
        linear.weights.nbytes + linear.bias.nbytes for linear in linears
    )


def _dealt(examples: list[Labelled]) -> list[Labelled]:
    """A seeded sample, in order of intent, so that dealing it round gives each fold its share of each."""
    shuffled, seen = random.Random(0).sample(examples, len(examples)), Counter[int]()
    turns = []
    for example in shuffled:
        seen[example.label] += 1
        turns.append((seen[example.label], example))
    taken = [example for _, example in sorted(turns, key=lambda turn: turn[0])[:_MOST_EXAMPLES]]
    counts = Counter(example.label for example in taken)
    return sorted(
        (example for example in taken if counts[example.label] > 1),
        key=lambda example: example.label,
    )


@dataclass
class Costs:
    examples: Examples
    training: list[Labelled]
    held_out: list[Labelled]
    _rows: list[tuple[str, int, float | None]] = field(default_factory=list)
    _confusions: Counter[tuple[int, int]] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._judged = self.held_out or _dealt(self.training)

    def add(
        self,
        cut: str,
        size: int,
        encoder: Encoder,
        vocabulary: Vocabulary,
        head: Head | None = None,
    ) -> None:
        """`head` is the one for all the training examples, if that has been fitted already."""
        labels = np.array([example.label for example in self._judged], np.intp)
        answers = self._answers(encoder, vocabulary, head) if self._judged else labels
        self._rows.append((cut, size, float((answers == labels).mean()) if self._judged else None))
        self._confusions = Counter(
            pair for pair in zip(labels.tolist(), answers.tolist(), strict=True) if len({*pair}) > 1
        )

    def _answers(
        self, encoder: Encoder, vocabulary: Vocabulary, head: Head | None
    ) -> NDArray[np.intp]:
        vectors, intents = vectors_of(self._judged, encoder, vocabulary), len(self.examples.intents)
        labels = np.array(
            [example.label for example in (self.training if self.held_out else self._judged)],
            np.intp,
        )
        if self.held_out:
            return (
                head or fit_head(vectors_of(self.training, encoder, vocabulary), labels, intents)
            ).best(vectors)
        answers, folds = np.empty_like(labels), np.arange(len(labels)) % _FOLDS
        for fold in range(_FOLDS):
            rest = folds != fold
            answers[~rest] = fit_head(vectors[rest], labels[rest], intents).best(vectors[~rest])
        return answers

    def lines(self) -> list[str]:
        lines = [f"{'Cut':<44}{'Bytes':>12}{'Change':>13}{'Top-1':>9}{'Change':>8}"]
        for (cut, size, right), (_, was, before) in zip(
            self._rows, [self._rows[0], *self._rows], strict=False
        ):
            accuracy = (
                ""
                if right is None or before is None
                else f"{right:>9.1%}{100 * (right - before):>+8.1f}"
            )
            lines.append(f"{cut:<44}{size:>12,}{size - was:>+13,}{accuracy}")
        if self.held_out:
            lines.append(f"Top-1 is on the {len(self.held_out):,} held-out examples.")
        elif self._judged:
            lines.append(
                f"Top-1 is on {len(self._judged):,} examples, with a quarter held out from the head in turn."
            )
        else:
            lines.append(
                "No intent has two English examples, so none could be held out to measure accuracy."
            )
        names = self.examples.intents
        for (label, answer), count in self._confusions.most_common(_MOST_CONFUSIONS):
            lines.append(f"Confused: {names[label]} was taken for {names[answer]} ({count})")
        return lines
