"""The sections of a .pcla file, format 2. engine/claw/model.c reads them in the same order."""

import math
import struct
from dataclasses import replace

import numpy as np

from hilbench_toolchain.container import Section, pack
from hilbench_toolchain.intents.encoder import Encoder, Floats, Layer, Linear, Norm
from hilbench_toolchain.intents.examples import Examples
from hilbench_toolchain.intents.head import Head
from hilbench_toolchain.intents.quantise import fixed, int4, int8
from hilbench_toolchain.intents.sparse import SparseTable
from hilbench_toolchain.intents.tagger import Tagger
from hilbench_toolchain.intents.unigram import Unigram
from hilbench_toolchain.intents.vocabulary import END, START, UNKNOWN, Vocabulary

FORMAT_VERSION = 2
OUT_OF_SCOPE_REPLY = "I do not know."
ROW_BLOCK = 4  # the rows of a matrix are a multiple of this
GELU_STEPS = 128  # of 1/32 each, in the table of ReLU(x) - GELU(x)


def pack_pcla(sections: list[Section]) -> bytes:
    layers = sum(section.tag == b"LAYR" for section in sections)
    return pack(b"PCLA", FORMAT_VERSION, layers, sections)


def vocabulary_sections(vocabulary: Vocabulary) -> list[Section]:
    units = Section(b"VOCA")
    slots = vocabulary.slots()
    units.strings(vocabulary.units)
    units.words(*(vocabulary.ids[unit] for unit in (UNKNOWN, START, END)), len(slots))
    units.array(np.array(slots, "<u4").tobytes())

    characters = Section(b"CHAR")
    ranges = vocabulary.ranges()
    replacements = sorted({"", *(entry.replacement for entry in ranges)})
    index = {text: number for number, text in enumerate(replacements)}
    characters.words(len(ranges))
    entries = [struct.pack("<IIHH", *entry[:3], index[entry.replacement]) for entry in ranges]
    characters.array(b"".join(entries))
    characters.strings(replacements)

    scores = Section(b"UNIG")
    if isinstance(vocabulary, Unigram):
        scores.words(max(len(unit.encode()) for unit in vocabulary.units))
        scores.array(np.array(vocabulary.scores, "<i2").tobytes())
    else:
        scores.words(0)
    return [units, characters, scores]


def encoder_sections(encoder: Encoder) -> tuple[list[Section], Encoder]:
    """Also returns the encoder with its weights as stored, for the head to be trained on."""
    front = Section(b"ENCO")
    front.words(encoder.embeddings.shape[1], encoder.head_size, len(encoder.positions))
    gelu_gaps = [x / 2 * math.erfc(x / math.sqrt(2)) for x in np.arange(GELU_STEPS + 1) / 32]
    front.array(fixed(gelu_gaps, "<i2", bits=16))
    embeddings = _matrix(front, encoder.embeddings)
    positions = _byte_matrix(front, encoder.positions)
    _norm(front, encoder.embedding_norm)
    sections = [Section(b"LAYR") for _ in encoder.layers]
    layers = [
        _layer(section, layer, encoder.head_size)
        for section, layer in zip(sections, encoder.layers, strict=True)
    ]
    stored = replace(encoder, embeddings=embeddings, positions=positions, layers=layers)
    return [front, *sections], stored


def intent_sections(examples: Examples, head: Head, tap: int) -> list[Section]:
    on_last, on_tapped = np.hsplit(head.weights, 2)
    intents = Section(b"INTE")
    intents.words(len(examples.intents), int.from_bytes(fixed(head.threshold, "<i4"), "little"))
    _byte_matrix(intents, on_last)
    intents.array(fixed(head.bias, "<i4"))
    _byte_matrix(intents, head.centroids)
    intents.strings(examples.intents)
    intents.strings([*examples.replies, OUT_OF_SCOPE_REPLY])

    phrases = Section(b"PHRA")
    phrases.words(len(examples.phrases))
    entries = sorted(key << 16 | intent for key, intent in examples.phrases.items())
    phrases.array(np.array(entries, "<u8").tobytes())

    ngrams = Section(b"GRAM")
    ngrams.words(tap)
    _byte_matrix(ngrams, on_tapped)
    _table(ngrams, head.ngrams)
    return [intents, phrases, ngrams]


def value_section(tagger: Tagger | None) -> Section:
    section = Section(b"VALU")
    section.strings(tagger.names if tagger else [])
    if tagger:
        section.array(tagger.takes.astype(np.uint8).tobytes())
        padding = (0, -len(tagger.linear.bias) % ROW_BLOCK)
        weights = np.pad(tagger.linear.weights, (padding, (0, 0)))
        _linear(section, Linear(weights, np.pad(tagger.linear.bias, padding), tagger.linear.inputs))
        section.array(tagger.transitions.astype("<i2").tobytes())
        _table(section, tagger.features)
    return section


def _table(section: Section, table: SparseTable) -> None:
    section.words(len(table.entries))
    section.array(table.entries.tobytes())


def _layer(section: Section, layer: Layer, head_size: int) -> Layer:
    section.words(layer.attended.weights.shape[1] // head_size, len(layer.expand.bias))
    return Layer(
        _linear(section, layer.query_key_value),
        _linear(section, layer.attended),
        _norm(section, layer.attention_norm),
        _linear(section, layer.expand),
        _linear(section, layer.contract),
        _norm(section, layer.output_norm),
    )


def _linear(section: Section, linear: Linear) -> Linear:
    stored = _matrix(section, linear.weights, linear.inputs.covariance if linear.inputs else None)
    bias = linear.bias
    if linear.inputs:  # the bias takes up the mean of the rounding error
        bias = bias + (linear.weights - stored) @ linear.inputs.mean
    section.array(fixed(bias, "<i4"))
    return Linear(stored, bias)


def _norm(section: Section, norm: Norm) -> Norm:
    section.array(fixed(norm.gain, "<i2"))
    section.array(fixed(norm.bias, "<i2"))
    return norm


def _matrix(section: Section, weights: Floats, covariance: Floats | None = None) -> Floats:
    matrix = int4(weights, covariance)
    section.words(matrix.shift)
    section.array(matrix.metadata())
    section.array(matrix.packed())
    return matrix.floats(weights.shape[1])


def _byte_matrix(section: Section, weights: Floats) -> Floats:
    scales, values = int8(weights)
    section.array(scales.astype("<i4").tobytes())
    section.array(values.tobytes())
    return (values * (scales[:, None] / 2**24)).astype(np.float32)
