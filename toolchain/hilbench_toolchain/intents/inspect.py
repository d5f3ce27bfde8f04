"""A .pcla file in words, and layer by layer beside the float model that it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hilbench_toolchain.intents import encoder as _encoder
from hilbench_toolchain.intents import reference as _reference
from hilbench_toolchain.intents.encoder import Encoder, Floats
from hilbench_toolchain.intents.model import Model
from hilbench_toolchain.intents.reference import ACTIVATION_LIMIT, ONE
from hilbench_toolchain.intents.vocabulary import Vocabulary

_USUAL_TOKENS = 11
_PARTS = {
    b"VOCA": "tokenizer",
    b"CHAR": "tokenizer",
    b"ENCO": "embeddings",
    b"LAYR": "layers",
    b"INTE": "intents",
}
_QUANTISED = ("input", "attended", "middle", "neurons")  # the steps that a matrix receives, as int8
_FEWEST_LEVELS = 4


def describe(model: Model) -> Iterator[str]:
    sizes: dict[str, int] = {}
    for section in model.sections:
        part = _PARTS.get(section.tag, "phrases" if section.tag == b"PHRA" else "unknown")
        sizes[part] = sizes.get(part, 0) + len(section.content)
    yield f"A pico-claw model of {model.size:,} bytes: " + ", ".join(
        f"{part} {size:,}" for part, size in sizes.items()
    )
    yield f"{len(model.units):,} units, hidden size {model.hidden}, at most {model.max_tokens} tokens"
    for number, layer in enumerate(model.layers, 1):
        heads = layer.attended.integers.shape[1] // model.head_size
        yield f"Layer {number}: {heads} heads, {len(layer.expand.bias):,} neurons"
    yield f"{model.products(_USUAL_TOKENS):,} multiply-accumulates for a request of {_USUAL_TOKENS} tokens"
    yield f"Out of scope below a cosine of {model.threshold / ONE:.2f}; {len(model.phrases):,} exact phrases"
    yield f"{len(model.intents):,} intents:"
    yield from (
        f"  {intent}\t{reply}".rstrip()
        for intent, reply in zip(model.intents, model.replies, strict=False)
    )


def compare(
    model: Model, original: Encoder, all_units: Sequence[str], texts: Sequence[str]
) -> Iterator[str]:
    """Both are given the model's own tokens. A step whose shape was pruned has no counterpart to compare with."""
    vocabulary, rows = Vocabulary(model.units), Vocabulary(all_units).ids
    original = replace(
        original, embeddings=original.embeddings[[rows[unit] for unit in model.units]]
    )
    ours: dict[tuple[int, str], list[Floats]] = {}
    theirs: dict[tuple[int, str], list[Floats]] = {}
    cosines = []
    for tokens in (vocabulary.tokenize(text, model.max_tokens) for text in texts):
        vector = _reference.encode(
            model,
            tokens,
            lambda *it: ours.setdefault(it[:2], []).append((it[2] / ONE).astype(np.float32)),
        )
        wanted = _encoder.encode(
            original, [tokens], lambda *it: theirs.setdefault(it[:2], []).append(it[2])
        )[0]
        cosines.append(vector @ wanted / ONE)
    yield f"{'Layer':<6}{'Step':<11}{'Peak':>8}{'int8 levels':>13}{'Error':>8}"
    for (layer, step), parts in ours.items():
        values, wanted = np.concatenate(parts), np.concatenate(theirs[layer, step])
        peaks = np.maximum(np.abs(values).max(axis=1), 1 / ONE)
        levels = (
            (127 * np.sqrt((values * values).mean(axis=1)) / peaks).min()
            if step in _QUANTISED
            else None
        )
        is_alike = values.shape == wanted.shape and step != "neurons"  # which are sorted by worth
        error = (
            f"{np.linalg.norm(values - wanted) / np.linalg.norm(wanted):.1%}" if is_alike else ""
        )
        remark = "  saturated" if peaks.max() * ONE >= ACTIVATION_LIMIT - 1 else ""
        remark += "  range collapses" if levels is not None and levels < _FEWEST_LEVELS else ""
        shown = "" if levels is None else f"{levels:.1f}"
        yield f"{layer + 1:<6}{step:<11}{peaks.max():>8.1f}{shown:>13}{error:>8}{remark}".rstrip()
    yield "int8 levels: a typical value once quantised, in the worst token. They are few where one outlier rules."
    yield f"Cosine with the float model's sentence vectors: {np.mean(cosines):.4f}, and {min(cosines):.4f} at worst."
