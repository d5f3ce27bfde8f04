"""Folds for cross-validation, in which no example is tested against its own near-duplicate."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist
from scipy.sparse.csgraph import connected_components

from hilbench_toolchain.intents.examples import Labelled
from hilbench_toolchain.intents.vocabulary import Vocabulary, fnv1a

FOLDS = 4
_MAX_EXAMPLES = 1_200  # or one for each fold and intent, if that is more
_NEAR = 0.75  # the share of two examples' words that both have, whatever their order


def choose_folds(
    examples: Sequence[Labelled], vocabulary: Vocabulary
) -> tuple[list[Labelled], NDArray[np.intp]]:
    """A seeded sample of the examples, and the fold of each.

    An intent whose examples are all alike cannot be tested. They get the fold -1, which is always
    trained on.
    """
    sample = []
    folds: list[int] = []
    sizes = Counter[int]()
    for members in _stratified_sample(examples):
        groups = _near_duplicates(members, vocabulary)
        own_sizes = Counter[int]()
        for group in groups:
            fold = min(range(FOLDS), key=lambda fold: (own_sizes[fold], sizes[fold]))
            own_sizes[fold] += len(group)
            sizes[fold] += len(group)
            sample += group
            folds += [fold if len(groups) > 1 else -1] * len(group)
    return sample, np.array(folds, np.intp)


def _stratified_sample(examples: Sequence[Labelled]) -> list[list[Labelled]]:
    """The examples of each intent, with as even a share as the intents' sizes allow."""
    seen = Counter[int]()
    ranked = []
    for example in random.Random(0).sample(examples, len(examples)):
        seen[example.label] += 1
        ranked.append((seen[example.label], example))
    ranked.sort(key=lambda pair: pair[0])
    by_intent = defaultdict(list)
    for _, example in ranked[: max(_MAX_EXAMPLES, FOLDS * len(seen))]:
        by_intent[example.label].append(example)
    return [by_intent[label] for label in sorted(by_intent)]


def _near_duplicates(examples: list[Labelled], vocabulary: Vocabulary) -> list[list[Labelled]]:
    """The groups that chains of near-duplicates join, largest first."""
    words = [_words(example, vocabulary) for example in examples]
    similarities = cdist(words, words, scorer=Indel.normalized_similarity)
    groups = defaultdict(list)
    numbers = connected_components(similarities >= _NEAR, directed=False)[1]
    for example, number in zip(examples, numbers, strict=True):
        groups[number].append(example)
    return sorted(groups.values(), key=len, reverse=True)


def _words(example: Labelled, vocabulary: Vocabulary) -> list[int]:
    """Sorted, and without punctuation. A value counts as its name, and all numbers are alike."""
    text = example.text
    for start, end, _ in reversed(example.marks):
        text = f"{text[:start]} {text[end:]}"
    words = [word for word, _ in vocabulary.words(text, isolate=True) if word[0].isalnum()]
    words = ["0" if word.isdigit() else word for word in words]
    return sorted(map(fnv1a, [*words, *(f"[{mark.name}]" for mark in example.marks)]))
