"""A description of a .pcla file, and its comparison with the float model that it came from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from hilbench_toolchain.intents import encoder, reference
from hilbench_toolchain.intents.encoder import Encoder, Floats
from hilbench_toolchain.intents.languages import CHINESE, ENGLISH, Language
from hilbench_toolchain.intents.model import Integers, Model
from hilbench_toolchain.intents.reference import ACTIVATION_LIMIT, ONE
from hilbench_toolchain.intents.unigram import Unigram
from hilbench_toolchain.intents.vocabulary import Vocabulary

_USUAL_TOKENS = 11
_PARTS = {
    b"VOCA": "tokenizer",
    b"CHAR": "tokenizer",
    b"UNIG": "tokenizer",
    b"ENCO": "embeddings",
    b"LAYR": "layers",
    b"INTE": "intents",
    b"PHRA": "phrases",
    b"GRAM": "intents",
    b"VALU": "values",
}
_QUANTISED = ("input", "attended", "middle", "neurons")  # the steps that a matrix receives, as int8
_FEWEST_LEVELS = 4


def describe(model: Model) -> Iterator[str]:
    sizes: dict[str, int] = {}
    for section in model.sections:
        part = _PARTS.get(section.tag, "unknown")
        sizes[part] = sizes.get(part, 0) + len(section.content)
    parts = ", ".join(f"{part} {size:,}" for part, size in sizes.items())
    yield f"A pico-claw model of {model.size:,} bytes: {parts}"
    units = len(model.units)
    yield f"Format {model.version}, for {language_of(model).name}"
    yield f"{units:,} units, hidden size {model.hidden}, at most {model.max_tokens} tokens"
    for number, layer in enumerate(model.layers, 1):
        heads = layer.attended.integers.shape[1] // model.head_size
        yield f"Layer {number}: {heads} heads, {len(layer.expand.bias):,} neurons"
    products = model.products(_USUAL_TOKENS)
    yield f"{products:,} multiply-accumulates for a request of {_USUAL_TOKENS} tokens"
    threshold = model.threshold / ONE
    yield f"Out of scope below a cosine of {threshold:.2f}; {len(model.phrases):,} exact phrases"
    yield f"{len(model.intents):,} intents:"
    for index, (intent, reply) in enumerate(zip(model.intents, model.replies, strict=False)):
        names = (
            list(compress(model.tagger.names, model.tagger.takes[index])) if model.tagger else []
        )
        values = f"values: {', '.join(names)}" if names else ""
        yield f"  {intent}\t{reply}\t{values}".rstrip()


def language_of(model: Model) -> Language:
    return CHINESE if isinstance(model.vocabulary, Unigram) else ENGLISH


def compare_with_float(
    model: Model, original: Encoder, full_vocabulary: Vocabulary, texts: Sequence[str]
) -> Iterator[str]:
    """The lines of a table with a row for each step. Both models get the integer one's tokens."""
    kept_rows = [full_vocabulary.ids[unit] for unit in model.units]
    layers = original.layers[: len(model.layers)]
    original = replace(original, embeddings=original.embeddings[kept_rows], layers=layers)
    integer_steps: dict[tuple[int, str], list[Floats]] = defaultdict(list)
    float_steps: dict[tuple[int, str], list[Floats]] = defaultdict(list)

    def record_integers(layer: int, step: str, values: Integers) -> None:
        integer_steps[layer, step].append((values / ONE).astype(np.float32))

    def record_floats(layer: int, step: str, values: Floats) -> None:
        float_steps[layer, step].append(values)

    cosines = []
    for text in texts:
        tokens = model.vocabulary.tokenize(text, model.max_tokens)
        vector = reference.encode(model, tokens, record_integers).last
        ((_, expected),) = encoder.encode(original, [tokens], record_floats)
        cosines.append(vector @ expected.last / ONE)
    yield f"{'Layer':<6}{'Step':<11}{'Peak':>8}{'int8 levels':>13}{'Error':>8}"
    for (layer, step), parts in integer_steps.items():
        yield _step_row(
            layer, step, np.concatenate(parts), np.concatenate(float_steps[layer, step])
        )
    yield (
        "int8 levels: a typical value once quantised, in the worst token. "
        "They are few where one outlier rules."
    )
    yield (
        "Cosine with the float model's sentence vectors: "
        f"{np.mean(cosines):.4f}, and {min(cosines):.4f} at worst."
    )


def _step_row(layer: int, step: str, values: Floats, expected: Floats) -> str:
    peaks = np.maximum(np.abs(values).max(axis=1), 1 / ONE)
    error = levels = remarks = ""
    # A step that was pruned has no counterpart, and neurons are sorted by importance.
    if values.shape == expected.shape and step != "neurons":
        error = f"{np.linalg.norm(values - expected) / np.linalg.norm(expected):.1%}"
    if peaks.max() * ONE >= ACTIVATION_LIMIT - 1:
        remarks += "  saturated"
    if step in _QUANTISED:
        fewest = (127 * np.sqrt((values * values).mean(axis=1)) / peaks).min()
        levels = f"{fewest:.1f}"
        if fewest < _FEWEST_LEVELS:
            remarks += "  range collapses"
    return f"{layer + 1:<6}{step:<11}{peaks.max():>8.1f}{levels:>13}{error:>8}{remarks}".rstrip()
