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

_MAX_EXAMPLES = 1_200
_FOLDS = 4
_MAX_CONFUSIONS = 10


class Labelled(NamedTuple):
    """A text, and the index of its intent."""

    text: str
    label: int


class _Measurement(NamedTuple):
    """The model after one cut."""

    cut: str
    size: int  # bytes
    accuracy: float | None  # None if no example could be held out


def labels_of(examples: list[Labelled]) -> NDArray[np.intp]:
    return np.array([example.label for example in examples], np.intp)


def vectors_of(examples: list[Labelled], encoder: Encoder, vocabulary: Vocabulary) -> Floats:
    sentences = [vocabulary.tokenize(text, len(encoder.positions)) for text, _ in examples]
    return encode(encoder, sentences)


def float_size(encoder: Encoder) -> int:
    """The bytes of its embeddings and matrices in float32."""
    size = encoder.embeddings.nbytes
    for layer in encoder.layers:
        for linear in (layer.query_key_value, layer.attended, layer.expand, layer.contract):
            size += linear.weights.nbytes + linear.bias.nbytes
    return size


def _stratified_sample(examples: list[Labelled]) -> list[Labelled]:
    """A seeded sample, sorted by intent so that round-robin folds get their share of each."""
    seen = Counter[int]()
    ranked = []
    for example in random.Random(0).sample(examples, len(examples)):
        seen[example.label] += 1
        ranked.append((seen[example.label], example))
    ranked.sort(key=lambda pair: pair[0])
    sample = [example for _, example in ranked[:_MAX_EXAMPLES]]
    counts = Counter(example.label for example in sample)
    sample = [example for example in sample if counts[example.label] > 1]
    return sorted(sample, key=lambda example: example.label)


@dataclass
class Costs:
    """A table of size and accuracy after each cut: held out if possible, or cross-validated."""

    examples: Examples
    training: list[Labelled]
    held_out: list[Labelled]
    _measurements: list[_Measurement] = field(default_factory=list)
    _confusions: Counter[tuple[int, int]] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._test_set = self.held_out or _stratified_sample(self.training)

    def add(
        self,
        cut: str,
        size: int,
        encoder: Encoder,
        vocabulary: Vocabulary,
        head: Head | None = None,
    ) -> None:
        """`head` is the one for all the training examples, if that has been fitted already."""
        if not self._test_set:
            self._measurements.append(_Measurement(cut, size, None))
            return
        labels = labels_of(self._test_set)
        answers = self._answers(encoder, vocabulary, head)
        self._measurements.append(_Measurement(cut, size, float((answers == labels).mean())))
        pairs = zip(labels.tolist(), answers.tolist(), strict=True)
        self._confusions = Counter((label, answer) for label, answer in pairs if label != answer)

    def _answers(
        self, encoder: Encoder, vocabulary: Vocabulary, head: Head | None
    ) -> NDArray[np.intp]:
        vectors = vectors_of(self._test_set, encoder, vocabulary)
        intents = len(self.examples.intents)
        if self.held_out:
            if head is None:
                training_vectors = vectors_of(self.training, encoder, vocabulary)
                head = fit_head(training_vectors, labels_of(self.training), intents)
            return head.best(vectors)
        labels = labels_of(self._test_set)
        answers = np.empty_like(labels)
        folds = np.arange(len(labels)) % _FOLDS
        for fold in range(_FOLDS):
            rest = folds != fold
            answers[~rest] = fit_head(vectors[rest], labels[rest], intents).best(vectors[~rest])
        return answers

    def lines(self) -> list[str]:
        lines = [f"{'Cut':<44}{'Bytes':>12}{'Change':>13}{'Top-1':>9}{'Change':>8}"]
        before = self._measurements[0]
        for after in self._measurements:
            line = f"{after.cut:<44}{after.size:>12,}{after.size - before.size:>+13,}"
            if after.accuracy is not None and before.accuracy is not None:
                line += f"{after.accuracy:>9.1%}{100 * (after.accuracy - before.accuracy):>+8.1f}"
            lines.append(line)
            before = after
        if self.held_out:
            lines.append(f"Top-1 is on the {len(self.held_out):,} held-out examples.")
        elif self._test_set:
            lines.append(
                f"Top-1 is on {len(self._test_set):,} examples, "
                "with a quarter held out from the head in turn."
            )
        else:
            lines.append(
                "No intent has two English examples, so none could be held out to measure accuracy."
            )
        names = self.examples.intents
        for (label, answer), count in self._confusions.most_common(_MAX_CONFUSIONS):
            lines.append(f"Confused: {names[label]} was taken for {names[answer]} ({count})")
        return lines
