"""What each cut costs, on examples that the head being judged was not trained on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hilbench_base.marks import Mark
from hilbench_toolchain.intents.encoder import Encoder
from hilbench_toolchain.intents.examples import Labelled
from hilbench_toolchain.intents.folds import FOLDS, choose_folds
from hilbench_toolchain.intents.head import Head, fit_head
from hilbench_toolchain.intents.languages import Language
from hilbench_toolchain.intents.room import Room
from hilbench_toolchain.intents.samples import Sample, encode_examples
from hilbench_toolchain.intents.tagger import Tagger, fit_tagger
from hilbench_toolchain.intents.vocabulary import Vocabulary

_MAX_CONFUSIONS = 10
_CANNOT_PROMISE = (
    "This compares the cuts. It cannot promise a score on real requests, which vary more than",
    "one author's examples do, and can score far lower. Collect some, and pass --held-out.",
)


class _Measurement(NamedTuple):
    """The model after one cut."""

    cut: str
    size: int  # bytes
    accuracy: float | None  # None if no example could be held out


class _Answer(NamedTuple):
    """What a model that had not seen an example made of it."""

    example: Labelled
    intent: int
    marks: Sequence[Mark]


def float_size(encoder: Encoder) -> int:
    """The bytes of its embeddings and matrices in float32."""
    size = encoder.embeddings.nbytes
    for layer in encoder.layers:
        for linear in (layer.query_key_value, layer.attended, layer.expand, layer.contract):
            size += linear.weights.nbytes + linear.bias.nbytes
    return size


class Costs:
    """A table of size and accuracy after each cut: held out if possible, or cross-validated."""

    def __init__(
        self,
        intents: list[str],
        training: list[Labelled],
        held_out: list[Labelled],
        vocabulary: Vocabulary,
        room: Room,
        language: Language,
    ) -> None:
        self._intents = intents
        self._training = training
        self._held_out = held_out
        self._room = room
        self._language = language
        self._sample, self._folds = choose_folds([] if held_out else training, vocabulary)
        self._measurements: list[_Measurement] = []
        self._answers: list[_Answer] = []
        self._has_values = False

    def add(
        self,
        cut: str,
        size: int,
        encoder: Encoder,
        vocabulary: Vocabulary,
        head: Head | None = None,
        tagger: Tagger | None = None,
    ) -> None:
        """`head` and `tagger` are those of the finished model. With a tagger, values are scored."""
        self._has_values = tagger is not None
        if not self._held_out:
            self._answers = list(self._cross_validate(encoder, vocabulary))
        elif self._training:
            if head is None:
                head = self._fit(encode_examples(self._training, encoder, vocabulary))
            samples = self._encode(self._held_out, encoder, vocabulary)
            self._answers = _answer(self._held_out, samples, head, tagger)
        right = [answer.intent == answer.example.label for answer in self._answers]
        self._measurements.append(_Measurement(cut, size, float(np.mean(right)) if right else None))

    def _encode(
        self, examples: list[Labelled], encoder: Encoder, vocabulary: Vocabulary
    ) -> list[Sample]:
        return encode_examples(examples, encoder, vocabulary, with_term_vectors=self._has_values)

    def _fit(self, samples: list[Sample]) -> Head:
        return fit_head(samples, len(self._intents), self._room.ngrams, self._language)

    def _cross_validate(self, encoder: Encoder, vocabulary: Vocabulary) -> Iterator[_Answer]:
        samples = self._encode(self._sample, encoder, vocabulary)
        for fold in range(FOLDS):
            tested = np.flatnonzero(self._folds == fold)
            if not len(tested):
                continue
            rest = [samples[index] for index in np.flatnonzero(self._folds != fold)]
            tagger = None
            if self._has_values and any(sample.marks for sample in rest):
                tagger = fit_tagger(rest, len(self._intents), self._room.features)
            examples = [self._sample[index] for index in tested]
            unseen = [samples[index] for index in tested]
            yield from _answer(examples, unseen, self._fit(rest), tagger)

    def lines(self) -> list[str]:
        lines = [f"{'Cut':<44}{'Bytes':>12}{'Change':>13}{'Top-1':>9}{'Change':>8}"]
        before = self._measurements[0]
        for after in self._measurements:
            line = f"{after.cut:<44}{after.size:>12,}{after.size - before.size:>+13,}"
            if after.accuracy is not None and before.accuracy is not None:
                line += f"{after.accuracy:>9.1%}{100 * (after.accuracy - before.accuracy):>+8.1f}"
            lines.append(line)
            before = after
        return [*lines, *self._method(), *self._values(), *self._confusions()]

    def _method(self) -> Iterator[str]:
        if not self._answers:
            yield "No intent has two examples that are unalike, so accuracy was not measured."
        elif self._held_out:
            yield f"Top-1 is on the {len(self._held_out):,} held-out examples."
            yield "It holds for real requests only as far as they are like those."
        else:
            yield (
                f"Top-1 is cross-validated on {len(self._answers):,} examples, "
                f"in {FOLDS} folds that keep near-duplicates together."
            )
            yield from _CANNOT_PROMISE
            untested = {example.label for example in self._sample}
            untested -= {answer.example.label for answer in self._answers}
            if untested:
                yield (
                    "Intents not measured, for want of two examples that are unalike: "
                    f"{len(untested):,}, such as {self._intents[min(untested)]}"
                )

    def _values(self) -> Iterator[str]:
        marked = sum(len(answer.example.marks) for answer in self._answers)
        if not self._has_values or not marked:
            return
        found = sum(len(answer.marks) for answer in self._answers)
        right = sum(len({*answer.marks} & {*answer.example.marks}) for answer in self._answers)
        yield (
            f"Values, on the same examples: F1 {2 * right / (marked + found):.1%}. "
            f"Of {marked:,} marked, {right:,} were found, and {found - right:,} wrong ones."
        )

    def _confusions(self) -> Iterator[str]:
        pairs = Counter((answer.example.label, answer.intent) for answer in self._answers)
        wrong = Counter({pair: count for pair, count in pairs.items() if pair[0] != pair[1]})
        names = self._intents
        for (label, answer), count in wrong.most_common(_MAX_CONFUSIONS):
            yield f"Confused: {names[label]} was taken for {names[answer]} ({count})"


def _answer(
    examples: list[Labelled], samples: list[Sample], head: Head, tagger: Tagger | None
) -> list[_Answer]:
    intents = head.best(samples).tolist()
    marks = tagger.find(samples, intents) if tagger else [[]] * len(samples)
    return list(map(_Answer, examples, intents, marks))
