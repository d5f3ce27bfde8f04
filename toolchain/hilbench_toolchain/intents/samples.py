"""Examples as the head and the tagger see them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbench_base.marks import Mark
from hilbench_toolchain.intents.encoder import Encoder, Floats, encode
from hilbench_toolchain.intents.examples import Labelled
from hilbench_toolchain.intents.terms import Term, split_terms
from hilbench_toolchain.intents.vocabulary import Vocabulary


class Sample(NamedTuple):
    """An example, and what the encoder made of it."""

    label: int
    marks: Sequence[Mark]
    terms: list[Term]
    last: Floats  # the sentence vector
    tapped: Floats  # the tapped layer's sentence vector
    term_vectors: Floats | None  # the tapped layer at each term's token


def labels_of(examples: Sequence[Labelled | Sample]) -> NDArray[np.intp]:
    return np.array([example.label for example in examples], np.intp)


def encode_examples(
    examples: Sequence[Labelled],
    encoder: Encoder,
    vocabulary: Vocabulary,
    *,
    with_term_vectors: bool = False,
    on_progress: Callable[[int], None] = lambda count: None,
) -> list[Sample]:
    located = [vocabulary.locate(example.text, len(encoder.positions)) for example in examples]
    samples = {}
    for index, encoded in encode(encoder, [[token.id for token in tokens] for tokens in located]):
        text, label, marks = examples[index]
        terms = split_terms(vocabulary, text, located[index])
        rows = encoded.tapped_rows[[term.token for term in terms]] if with_term_vectors else None
        samples[index] = Sample(label, marks, terms, encoded.last, encoded.tapped, rows)
        on_progress(len(samples))
    return [samples[index] for index in range(len(examples))]
