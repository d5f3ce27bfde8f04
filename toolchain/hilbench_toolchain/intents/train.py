"""The export itself: choose the cuts, make them, quantise, train the head, pack."""

import functools
import random
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hilbench_toolchain.container import Section, seal, sealed_size
from hilbench_toolchain.intents.budget import choose_cuts
from hilbench_toolchain.intents.costs import Costs, Labelled, float_size, vectors_of
from hilbench_toolchain.intents.encoder import Encoder, encode
from hilbench_toolchain.intents.examples import MAX_REQUEST, Examples
from hilbench_toolchain.intents.head import blank_head, fit_head
from hilbench_toolchain.intents.options import Options
from hilbench_toolchain.intents.pcla import (
    encoder_sections,
    intent_sections,
    pack_pcla,
    vocabulary_sections,
)
from hilbench_toolchain.intents.prune import observe, prune_heads, prune_neurons
from hilbench_toolchain.intents.vocabulary import Vocabulary, choose_units

_MAX_TOKENS = MAX_REQUEST + 2
_CALIBRATION_SENTENCES = 1_000
_PROGRESS_STEP = 2_000

Say = Callable[[str], None]


def train(
    examples: Examples,
    held_out: list[Labelled],
    encoder: Encoder,
    all_units: Sequence[str],
    options: Options,
    say: Say,
) -> tuple[bytes, list[str]]:
    """The model file, and the lines of a report on it."""
    say(
        f"Observing the encoder on {len(examples.texts):,} examples of {len(examples.intents):,} intents"
    )
    whole, hidden = Vocabulary(all_units), encoder.embeddings.shape[1]
    training, report = _readable(examples, choose_units(all_units, [], len(all_units)))
    costs = Costs(examples, training, held_out)
    encoder = replace(encoder, positions=encoder.positions[:_MAX_TOKENS])
    encoder, strong = observe(encoder, _calibration(training, whole))

    @functools.cache
    def tables(units: int) -> tuple[Vocabulary, list[Section]]:
        vocabulary = choose_units(all_units, examples.texts, units)
        return vocabulary, vocabulary_sections(vocabulary)

    blank = intent_sections(examples, blank_head(len(examples.intents), hidden))
    counts = [len(heads) for heads in strong]
    cuts = choose_cuts(
        encoder, counts, lambda units: sealed_size(pack_pcla([*tables(units)[1], *blank])), options
    )
    vocabulary, sections = tables(cuts.units)

    def after(cut: str, result: Encoder, units: Vocabulary = vocabulary) -> Encoder:
        say(f"Measuring: {cut}")
        costs.add(cut, float_size(result), result, units)
        return result

    after("none: all-MiniLM-L6-v2 in float32", encoder, whole)
    rows = [whole.ids[unit] for unit in vocabulary.units]
    encoder = after(
        f"vocabulary to {len(rows):,} units", replace(encoder, embeddings=encoder.embeddings[rows])
    )
    if (layers := len(cuts.widths)) < len(encoder.layers):
        encoder = after(
            f"layers to the first {layers}", replace(encoder, layers=encoder.layers[:layers])
        )
    if cuts.prune_heads:
        before = layers * hidden // encoder.head_size
        encoder = after(
            f"heads from {before} to {sum(counts[:layers])}", prune_heads(encoder, strong)
        )
    widths = " to ".join(f"{width:,}" for width in sorted({min(cuts.widths), max(cuts.widths)}))
    encoder = after(f"neurons to {widths} a layer", prune_neurons(encoder, cuts.widths))

    say("Quantising, and encoding the examples")
    weights, stored = encoder_sections(encoder)
    sentences = [vocabulary.tokenize(text, _MAX_TOKENS) for text, _ in training]
    vectors = encode(stored, sentences, on_progress=_progress(len(sentences), say))
    say("Training the head")
    labels = np.array([example.label for example in training], np.intp)
    unseen = vectors_of(held_out, stored, vocabulary) if held_out else None
    head = fit_head(vectors, labels, len(examples.intents), options.keep, unseen)
    content = seal(pack_pcla([*sections, *weights, *intent_sections(examples, head)]))
    costs.add("INT4, with the tokenizer and the intents", len(content), stored, vocabulary, head)
    return content, [
        *costs.lines(),
        f"A request is out of scope below a cosine of {head.threshold:.2f}.",
        *report,
    ]


def _readable(examples: Examples, vocabulary: Vocabulary) -> tuple[list[Labelled], list[str]]:
    readable: list[Labelled] = []
    foreign: list[Labelled] = []
    for example in map(Labelled, examples.texts, examples.labels):
        (readable if vocabulary.can_read(vocabulary.tokenize(example.text)) else foreign).append(
            example
        )
    if not foreign:
        return readable, []
    count, first = len(foreign), foreign[0].text
    return readable, [
        f"Outside the English vocabulary, so matched only exactly: {count:,}, such as '{first}'"
    ]


def _calibration(examples: list[Labelled], vocabulary: Vocabulary) -> list[list[int]]:
    """A handful of examples would leave most neurons looking idle, so random words make up the number."""
    generator = random.Random(0)
    texts = [
        text for text, _ in generator.sample(examples, min(len(examples), _CALIBRATION_SENTENCES))
    ]
    words = [
        unit for unit in vocabulary.units if unit.isascii() and unit.isalpha() and len(unit) > 1
    ][:6000]
    often = [
        1 / (rank + 10) for rank in range(len(words))
    ]  # BERT lists its units by falling frequency
    texts += [
        " ".join(generator.choices(words, often, k=7))
        for _ in range(_CALIBRATION_SENTENCES - len(texts))
    ]
    return [vocabulary.tokenize(text, _MAX_TOKENS) for text in texts]


def _progress(total: int, say: Say) -> Callable[[int], None]:
    reported = 0

    def report(done: int) -> None:
        nonlocal reported
        if done - reported >= _PROGRESS_STEP:
            reported = done
            say(f"  {done:,} of {total:,}")

    return report
