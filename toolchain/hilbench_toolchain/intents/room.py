"""The room that the head and the tagger will take, which the cuts must leave before training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hilbench_toolchain.container import Section
from hilbench_toolchain.intents.examples import Examples, Labelled
from hilbench_toolchain.intents.features import ngrams, surroundings
from hilbench_toolchain.intents.head import blank_head
from hilbench_toolchain.intents.pcla import intent_sections, value_section
from hilbench_toolchain.intents.samples import labels_of
from hilbench_toolchain.intents.sparse import ENTRY, seen_pairs
from hilbench_toolchain.intents.tagger import blank_tagger
from hilbench_toolchain.intents.tags import tags_of
from hilbench_toolchain.intents.terms import split_terms
from hilbench_toolchain.intents.vocabulary import Vocabulary

_TABLE_SHARE = 1 / 32  # of the budget, at most, for each of the two tables


class Room(NamedTuple):
    """The entries that each sparse table may have, and the names of the values."""

    ngrams: int
    features: int
    names: list[str]

    def blank_sections(self, examples: Examples, hidden: int) -> list[Section]:
        intents = len(examples.intents)
        head = blank_head(intents, hidden, self.ngrams)
        tagger = blank_tagger(self.names, intents, hidden, self.features) if self.names else None
        return [*intent_sections(examples, head, tap=1), value_section(tagger)]


def plan_room(
    training: Sequence[Labelled], extra: Sequence[Labelled], vocabulary: Vocabulary, budget: int
) -> Room:
    """Only the tagger learns from the `extra` examples."""
    limit = int(budget * _TABLE_SHARE) // ENTRY.itemsize
    requests = [split_terms(vocabulary, example.text, []) for example in training]
    ngram_pairs = seen_pairs(ngrams(requests), labels_of(training), limit)

    with_values = {example.label for example in (*training, *extra) if example.marks}
    tagged = [example for example in (*training, *extra) if example.label in with_values]
    names = sorted({mark.name for example in tagged for mark in example.marks})
    requests = [split_terms(vocabulary, example.text, []) for example in tagged]
    tags = [
        tag
        for terms, example in zip(requests, tagged, strict=True)
        for tag in tags_of(terms, example.marks, names)
    ]
    features = surroundings(requests, labels_of(tagged).tolist())
    return Room(len(ngram_pairs), len(seen_pairs(features, np.array(tags, np.intp), limit)), names)
