"""Weights on hashed features. A feature has one only for the classes that it was seen with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbench_toolchain.intents.encoder import Floats
from hilbench_toolchain.intents.features import Features, Keys

ENTRY = np.dtype([("key", "<u4"), ("row", "<u2"), ("weight", "<i2")])
WEIGHT_BITS = 10
_CANDIDATES = 8  # weights that are fitted, at most, for each that the table has room for
_CHUNK_CELLS = 1 << 22  # of the dense table of features by classes, which is never held whole


@dataclass(frozen=True)
class SparseTable:
    """Entries as the engine stores them, sorted by key. A row is a class: an intent or a tag."""

    entries: NDArray[Any]  # of ENTRY
    rows: int

    def sums(self, features: Features) -> NDArray[np.int64]:
        """For each item and class, the sum of the weights in Q10."""
        keys, columns = np.unique(self.entries["key"], return_inverse=True)
        weights = self.entries["weight"].astype(np.int64)
        table = csr_array((weights, (columns, self.entries["row"])), shape=(len(keys), self.rows))
        return np.asarray((_counts(features, keys) @ table).toarray(), np.int64)

    def scores(self, features: Features) -> Floats:
        return np.ldexp(self.sums(features).astype(np.float32), -WEIGHT_BITS)


def blank_table(entries: int, rows: int) -> SparseTable:
    return SparseTable(np.zeros(entries, ENTRY), rows)


def seen_pairs(features: Features, labels: NDArray[np.intp], limit: int) -> NDArray[np.int64]:
    """The most frequent pairs of a feature and its item's class, sorted, as `key << 16 | class`."""
    pairs = features.keys.astype(np.int64) << 16 | labels[features.owners]
    distinct, counts = np.unique(pairs, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:limit]])


class SparseInputs:
    """The sparse part of a linear model while it is fitted. Each feature's value is 1."""

    def __init__(
        self, features: Features, labels: NDArray[np.intp], classes: int, limit: int
    ) -> None:
        self._limit = limit
        self._pairs = seen_pairs(features, labels, _CANDIDATES * limit)
        self.size = len(self._pairs)  # the number of weights
        self._classes = classes
        keys, self._columns = np.unique(self._pairs >> 16, return_inverse=True)
        self._rows = self._pairs & 0xFFFF
        self._values = _counts(features, keys.astype(np.uint32)).astype(np.float32)
        self._scales = np.ones(self.size, np.float32)  # of each weight's feature
        self._step = max(1, _CHUNK_CELLS // classes)
        by_feature = csr_array(self._values.T)
        self._chunks = [by_feature[at : at + self._step] for at in range(0, len(keys), self._step)]

    def favour_telling_features(self) -> None:
        """Values a feature by how few classes have it. An item's features then have length 1.

        This is inverse document frequency, with a class as the document.
        """
        values = np.log1p(self._classes / np.bincount(self._columns))
        length = np.sqrt((self._values.power(2) @ np.square(values)).mean())
        self._scales = (values / length)[self._columns].astype(np.float32)

    def scores(self, weights: NDArray[np.float64]) -> Floats:
        cells = (weights.astype(np.float32) * self._scales, (self._columns, self._rows))
        table = csr_array(cells, shape=(self._values.shape[1], self._classes))
        return np.asarray((self._values @ table).toarray(), np.float32)

    def gradient(self, errors: Floats) -> Floats:
        """`errors` is the gradient of the scores."""
        gradient = np.empty(self.size, np.float32)
        for number, chunk in enumerate(self._chunks):
            first = number * self._step
            within = slice(*np.searchsorted(self._columns, [first, first + self._step]))
            gradient[within] = (chunk @ errors)[self._columns[within] - first, self._rows[within]]
        return gradient * self._scales

    def table(self, weights: NDArray[np.float64]) -> SparseTable:
        """Keeps the largest weights that there is room for."""
        weights = weights * self._scales
        entries = np.empty(self.size, ENTRY)
        entries["key"] = self._pairs >> 16
        entries["row"] = self._rows
        entries["weight"] = in_q10(weights)
        kept = np.sort(np.argsort(-np.abs(weights), kind="stable")[: self._limit])
        return SparseTable(entries[kept], self._classes)


def in_q10(weights: NDArray[np.float64]) -> NDArray[np.int16]:
    return np.clip(np.rint(np.ldexp(weights, WEIGHT_BITS)), -32767, 32767).astype(np.int16)


def _counts(features: Features, keys: Keys) -> "csr_array[np.int64]":
    """How often each item has each of the sorted `keys`."""
    known = np.isin(features.keys, keys)
    cells = (features.owners[known], np.searchsorted(keys, features.keys[known]))
    ones = np.ones(known.sum(), np.int64)
    return csr_array((ones, cells), shape=(features.count, len(keys)))
