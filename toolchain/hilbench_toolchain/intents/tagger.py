"""Finds a request's values: one conditional random field over terms, shared by all intents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbench_base.marks import Mark
from hilbench_toolchain.intents.encoder import Floats, Linear, Moments
from hilbench_toolchain.intents.features import surroundings
from hilbench_toolchain.intents.fitting import Weights, fit
from hilbench_toolchain.intents.samples import Sample, labels_of
from hilbench_toolchain.intents.sparse import (
    WEIGHT_BITS,
    SparseInputs,
    SparseTable,
    blank_table,
    in_q10,
)
from hilbench_toolchain.intents.tags import allowed_tags, best_path, marks_of, may_follow, tags_of

_PENALTY = 0.3  # on half the squared weights, against the summed loss
_VECTOR_INPUT = 0.12  # the typical size of one item of a term's vector; a feature's is 1
_SHRINKAGE = 0.1  # of the inputs' covariance, towards its mean variance
_FORBIDDEN = -1e4  # a score
_NEGLIGIBLE = 1e-10  # a probability; smaller floats make some processors very slow


@dataclass(frozen=True)
class Tagger:
    """A tag's score at a term comes from the encoder, the term's features and the tag before."""

    names: list[str]
    takes: NDArray[np.bool_]  # for each intent and name, whether its examples mark one
    linear: Linear
    transitions: NDArray[np.int16]  # in Q10, for each tag and the tag before it
    features: SparseTable

    def find(self, samples: Sequence[Sample], intents: Sequence[int]) -> list[list[Mark]]:
        """The values of each sample, if it is of that intent."""
        requests = [sample.terms for sample in samples]
        scores = np.ldexp(self.linear(_term_vectors(samples)), WEIGHT_BITS).astype(np.int64)
        scores += self.features.sums(surroundings(requests, intents))
        parts = np.split(scores, np.cumsum([len(terms) for terms in requests])[:-1])
        allowed = allowed_tags(self.takes)
        transitions = self.transitions.astype(np.int64)
        return [
            marks_of(terms, best_path(part, transitions, allowed[intent]), self.names)
            for terms, part, intent in zip(requests, parts, intents, strict=True)
        ]


def blank_tagger(names: list[str], intents: int, size: int, entries: int = 0) -> Tagger:
    tags = 1 + 2 * len(names)
    return Tagger(
        names,
        np.zeros((intents, len(names)), np.bool_),
        Linear(np.zeros((tags, size), np.float32), np.zeros(tags, np.float32)),
        np.zeros((tags, tags), np.int16),
        blank_table(entries, tags),
    )


def fit_tagger(
    samples: Sequence[Sample],
    intents: int,
    max_entries: int,
    on_step: Callable[[], None] = lambda: None,
) -> Tagger:
    """Learns from every example of each intent that has a mark. At least one must."""
    names = sorted({mark.name for sample in samples for mark in sample.marks})
    takes = np.zeros((intents, len(names)), np.bool_)
    for sample in samples:
        takes[sample.label, [names.index(mark.name) for mark in sample.marks]] = True
    samples = [sample for sample in samples if takes[sample.label].any()]
    chains = _Chains(samples, names, takes)
    tags = 1 + 2 * len(names)

    dense = _term_vectors(samples)
    mean = dense.mean(axis=0)
    dense -= mean
    covariance = dense.T @ dense / len(dense)
    variance = max(float(covariance.diagonal().mean()), 0.01)
    covariance += _SHRINKAGE * variance * np.eye(len(mean), dtype=np.float32)
    factor = np.float32(_VECTOR_INPUT / variance**0.5)
    dense *= factor
    features = surroundings([sample.terms for sample in samples], labels_of(samples).tolist())
    sparse = SparseInputs(features, chains.tags, tags, max_entries)
    splits = np.cumsum([tags * len(mean), tags * tags])

    def loss(flat: Weights) -> tuple[float, Weights]:
        on_step()
        weights, transitions, on_features = np.split(flat, splits)
        scores = dense @ weights.reshape(tags, -1).T.astype(np.float32) + sparse.scores(on_features)
        value, errors, pair_errors = chains.loss(scores, transitions.reshape(tags, tags))
        parts = [(errors.T @ dense).ravel(), pair_errors.ravel(), sparse.gradient(errors)]
        return value, np.concatenate(parts)

    flat = fit(loss, splits[-1] + sparse.size, _PENALTY)
    on_vectors, transitions, on_features = np.split(flat, splits)
    weights = on_vectors.reshape(tags, -1).astype(np.float32) * factor
    linear = Linear(weights, -weights @ mean, Moments(mean, covariance))
    table = sparse.table(on_features)
    return Tagger(names, takes, linear, in_q10(transitions).reshape(tags, tags), table)


def _term_vectors(samples: Sequence[Sample]) -> Floats:
    vectors = [sample.term_vectors for sample in samples if sample.term_vectors is not None]
    assert len(vectors) == len(samples)
    return np.concatenate(vectors)


class _Chains:
    """The terms of all samples, one after another, with their right tags."""

    def __init__(
        self, samples: Sequence[Sample], names: list[str], takes: NDArray[np.bool_]
    ) -> None:
        lengths = np.array([len(sample.terms) for sample in samples])
        starts = np.cumsum(lengths) - lengths
        self.tags = np.array([tag for s in samples for tag in tags_of(s.terms, s.marks, names)])
        self._allowed = allowed_tags(takes)[np.repeat(labels_of(samples), lengths)]
        self._allowed[starts, 2::2] = False
        self._may_follow = may_follow(self._allowed.shape[1])
        # All first terms, then all second ones, and so on: each step runs on every chain at once.
        self._steps = [starts[lengths > step] + step for step in range(lengths.max())]
        self._right_pairs = np.zeros(self._may_follow.shape)
        for at in self._steps[1:]:
            np.add.at(self._right_pairs, (self.tags[at], self.tags[at - 1]), 1)

    def loss(
        self, scores: Floats, transitions: NDArray[np.float64]
    ) -> tuple[float, Floats, NDArray[np.float64]]:
        """The negative log-likelihood, and its gradients, by the forward-backward algorithm."""
        scores = np.where(self._allowed, scores, np.float32(_FORBIDDEN))
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(scores, np.float32(np.log(_NEGLIGIBLE)))) * self._allowed
        step_odds = (np.exp(transitions) * self._may_follow).astype(np.float32)
        forward = np.empty_like(odds)
        totals = np.empty((len(odds), 1), np.float32)
        for step, at in enumerate(self._steps):
            reached = odds[at] * (forward[at - 1] @ step_odds.T) if step else odds[at]
            totals[at] = reached.sum(axis=1, keepdims=True)
            forward[at] = reached / totals[at]
        backward = np.ones_like(odds)
        pairs = np.zeros_like(transitions)
        for at in self._steps[:0:-1]:
            ahead = odds[at] * backward[at] / totals[at]
            backward[at - 1] = ahead @ step_odds
            pairs += ahead.T @ forward[at - 1]
        right = np.arange(len(odds)), self.tags
        errors = forward * backward
        errors[right] -= 1
        errors[np.abs(errors) < _NEGLIGIBLE] = 0
        right_score = scores[right].sum(dtype=np.float64) + (self._right_pairs * transitions).sum()
        value = np.log(totals).sum(dtype=np.float64) - right_score
        return float(value), errors, pairs * step_odds - self._right_pairs
