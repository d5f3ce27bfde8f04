"""A .pcla file read back, as engine/claw/model.c reads it. Every array is int64."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbench_base.errors import UsageError
from hilbench_toolchain.container import Reader, Section, read_model_file, unpack
from hilbench_toolchain.intents.pcla import FORMAT_VERSION, GELU_STEPS, ROW_BLOCK
from hilbench_toolchain.intents.quantise import GROUP
from hilbench_toolchain.intents.sparse import ENTRY, SparseTable, blank_table
from hilbench_toolchain.intents.unigram import Unigram
from hilbench_toolchain.intents.vocabulary import Vocabulary
from hilbench_toolchain.intents.wordpiece import WordPiece

Integers = NDArray[np.int64]


class Int4(NamedTuple):
    """An INT4 matrix, unpacked, and its bias."""

    integers: Integers  # a weight is one of these over 2**shift
    shift: int
    bias: Integers


class Int8(NamedTuple):
    """An int8 matrix with a scale for each row."""

    scales: Integers
    values: Integers


class Gains(NamedTuple):
    """The parameters of a LayerNorm, in Q12."""

    gain: Integers
    bias: Integers


class StoredLayer(NamedTuple):
    """One transformer layer, in the order of its section."""

    query_key_value: Int4
    attended: Int4
    attention_norm: Gains
    expand: Int4
    contract: Int4
    output_norm: Gains


class StoredTagger(NamedTuple):
    """What finds a request's values."""

    names: list[str]
    takes: NDArray[np.bool_]  # for each intent and name
    linear: Int4
    transitions: Integers
    features: SparseTable


def _array(reader: Reader, dtype: str, *shape: int) -> Integers:
    content = reader.array(int(np.prod(shape, dtype=object)) * np.dtype(dtype).itemsize)
    return np.frombuffer(content, dtype).reshape(shape).astype(np.int64)


def _int4(reader: Reader, rows: int, columns: int, *, has_bias: bool = True) -> Int4:
    (shift,) = reader.words(1)
    groups = math.ceil(columns / GROUP)
    scales, zeros = np.divmod(_array(reader, "<u2", rows, groups, 1), 16)
    nibbles = np.concatenate(np.divmod(_array(reader, "u1", rows, groups, GROUP // 2), 16), axis=2)
    integers = ((nibbles - zeros) * scales).reshape(rows, groups * GROUP)[:, :columns]
    return Int4(integers, shift, _array(reader, "<i4", rows) if has_bias else np.zeros(0, np.int64))


def _int8(reader: Reader, rows: int, columns: int) -> Int8:
    return Int8(_array(reader, "<i4", rows), _array(reader, "i1", rows, columns))


def _gains(reader: Reader, size: int) -> Gains:
    return Gains(_array(reader, "<i2", size), _array(reader, "<i2", size))


def _table(reader: Reader, rows: int) -> SparseTable:
    entries = np.frombuffer(reader.array(reader.words(1)[0] * ENTRY.itemsize), ENTRY)
    return SparseTable(entries[entries["row"] < rows], rows)


def _tagger(reader: Reader, intents: int, hidden: int) -> StoredTagger | None:
    names = reader.strings()
    if not names:
        return None
    tags = 1 + 2 * len(names)
    return StoredTagger(
        names,
        _array(reader, "u1", intents, len(names)) != 0,
        _int4(reader, tags + -tags % ROW_BLOCK, hidden),
        _array(reader, "<i2", tags, tags),
        _table(reader, tags),
    )


class Model:
    """The content of a .pcla file. One that cannot be read raises UsageError."""

    def __init__(self, path: Path) -> None:
        content = read_model_file(path)
        self.size = len(content)
        self.version = int.from_bytes(content[4:6], "little")
        try:
            self._read(*unpack(content, b"PCLA", FORMAT_VERSION))
        except ValueError as error:
            raise UsageError(
                f"{path}: not a model for pico-claw: {error}; export it again"
            ) from None

    def _read(self, layer_count: int, sections: list[Section]) -> None:
        def open_section(tag: bytes, index: int = 0) -> Reader:
            matching = [section for section in sections if section.tag == tag]
            if index >= len(matching):
                raise ValueError(f"a section {tag.decode()} is missing")
            return Reader(matching[index])

        self.sections = sections
        self.units = open_section(b"VOCA").strings()
        reader = open_section(b"ENCO")
        self.hidden, self.head_size, self.max_tokens = reader.words(3)
        hidden = self.hidden
        if not hidden or not self.head_size:
            raise ValueError("its encoder has no size")
        self.gelu = _array(reader, "<i2", GELU_STEPS + 1)
        self.embeddings = _int4(reader, len(self.units), hidden, has_bias=False)
        self.positions = _int8(reader, self.max_tokens, hidden)
        self.embedding_norm = _gains(reader, hidden)
        self.layers = [self._layer(open_section(b"LAYR", index)) for index in range(layer_count)]

        reader = open_section(b"INTE")
        count, threshold = reader.words(2)
        self.threshold = int.from_bytes(threshold.to_bytes(4, "little"), "little", signed=True)
        self.head = _int8(reader, count, hidden)
        self.bias = _array(reader, "<i4", count)
        self.centroids = _int8(reader, count, hidden)
        self.intents = reader.strings()
        self.replies = reader.strings()

        reader = open_section(b"PHRA")
        keys = np.frombuffer(reader.array(8 * reader.words(1)[0]), "<u8").tolist()
        self.phrases: dict[int, int] = {key >> 16: key & 0xFFFF for key in keys}

        self.vocabulary: Vocabulary = WordPiece(self.units)
        self.tap = 0  # no layer
        self.tapped_head: Int8 | None = None
        self.ngrams = blank_table(0, count)
        self.tagger = None
        if self.version < 2:
            return
        reader = open_section(b"UNIG")
        if reader.words(1)[0]:
            scores = _array(reader, "<i2", len(self.units))
            self.vocabulary = Unigram(self.units, scores.tolist())
        reader = open_section(b"GRAM")
        (self.tap,) = reader.words(1)
        self.tapped_head = _int8(reader, count, hidden)
        self.ngrams = _table(reader, count)
        self.tagger = _tagger(open_section(b"VALU"), count, hidden)

    def _layer(self, reader: Reader) -> StoredLayer:
        heads, width = reader.words(2)
        hidden = self.hidden
        attended = heads * self.head_size
        return StoredLayer(
            _int4(reader, 3 * attended, hidden),
            _int4(reader, hidden, attended),
            _gains(reader, hidden),
            _int4(reader, width, hidden),
            _int4(reader, hidden, width),
            _gains(reader, hidden),
        )

    def products(self, tokens: int) -> int:
        """The multiply-accumulates of one request: in the matrices, attention and the head."""
        total = self.head.values.size * (2 if self.tap else 1)
        for layer in self.layers:
            for matrix in (layer.query_key_value, layer.attended, layer.expand, layer.contract):
                total += tokens * matrix.integers.size
            total += 2 * tokens * tokens * layer.attended.integers.shape[1]
        return total
