"""The export itself: choose the cuts, make them, quantise, train the head, pack."""

import functools
import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from hilbench_toolchain.container import Section, seal, sealed_size
from hilbench_toolchain.intents.budget import choose_cuts
from hilbench_toolchain.intents.costs import Costs, Labelled, float_size, labels_of, vectors_of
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

_MAX_TOKENS = MAX_REQUEST + 2  # with the start and end tokens
_CALIBRATION_SENTENCES = 1_000
_FILLER_VOCABULARY = 6_000  # words to draw from, for a sentence of random ones
_FILLER_LENGTH = 7  # words
_PROGRESS_STEP = 2_000  # sentences

Log = Callable[[str], None]


def train(
    examples: Examples,
    held_out: list[Labelled],
    encoder: Encoder,
    all_units: Sequence[str],
    options: Options,
    log: Log,
) -> tuple[bytes, list[str]]:
    """The model file, and the lines of a report on it."""
    log(
        f"Observing the encoder on {len(examples.texts):,} examples of {len(examples.intents):,} "
        "intents"
    )
    full_vocabulary = Vocabulary(all_units)
    hidden = encoder.embeddings.shape[1]
    training, notes = _readable(examples, choose_units(all_units, [], len(all_units)))
    costs = Costs(examples, training, held_out)
    encoder = replace(encoder, positions=encoder.positions[:_MAX_TOKENS])
    encoder, strong = observe(encoder, _calibration(training, full_vocabulary))

    @functools.cache
    def tables(units: int) -> tuple[Vocabulary, list[Section]]:
        vocabulary = choose_units(all_units, examples.texts, units)
        return vocabulary, vocabulary_sections(vocabulary)

    blank = intent_sections(examples, blank_head(len(examples.intents), hidden))

    def size_without_encoder(units: int) -> int:
        return sealed_size(pack_pcla([*tables(units)[1], *blank]))

    head_counts = [len(heads) for heads in strong]
    cuts = choose_cuts(encoder, head_counts, size_without_encoder, options)
    vocabulary, sections = tables(cuts.units)

    def measure(cut: str, result: Encoder, units: Vocabulary = vocabulary) -> None:
        log(f"Measuring: {cut}")
        costs.add(cut, float_size(result), result, units)

    measure("none: all-MiniLM-L6-v2 in float32", encoder, full_vocabulary)
    rows = [full_vocabulary.ids[unit] for unit in vocabulary.units]
    encoder = replace(encoder, embeddings=encoder.embeddings[rows])
    measure(f"vocabulary to {len(rows):,} units", encoder)
    layers = len(cuts.widths)
    if layers < len(encoder.layers):
        encoder = replace(encoder, layers=encoder.layers[:layers])
        measure(f"layers to the first {layers}", encoder)
    if cuts.prune_heads:
        before = layers * hidden // encoder.head_size
        encoder = prune_heads(encoder, strong)
        measure(f"heads from {before} to {sum(head_counts[:layers])}", encoder)
    widths = " to ".join(f"{width:,}" for width in sorted({min(cuts.widths), max(cuts.widths)}))
    encoder = prune_neurons(encoder, cuts.widths)
    measure(f"neurons to {widths} a layer", encoder)

    log("Quantising, and encoding the examples")
    weights, stored = encoder_sections(encoder)
    sentences = [vocabulary.tokenize(text, _MAX_TOKENS) for text, _ in training]
    vectors = encode(stored, sentences, on_progress=_progress(len(sentences), log))
    log("Training the head")
    labels = labels_of(training)
    unseen = vectors_of(held_out, stored, vocabulary) if held_out else None
    head = fit_head(vectors, labels, len(examples.intents), options.keep, unseen)
    content = seal(pack_pcla([*sections, *weights, *intent_sections(examples, head)]))
    costs.add("INT4, with the tokenizer and the intents", len(content), stored, vocabulary, head)
    threshold = f"A request is out of scope below a cosine of {head.threshold:.2f}."
    return content, [*costs.lines(), threshold, *notes]


def _readable(examples: Examples, vocabulary: Vocabulary) -> tuple[list[Labelled], list[str]]:
    """The examples that the vocabulary can spell, and a note for the report on any others."""
    readable: list[Labelled] = []
    foreign: list[Labelled] = []
    for example in map(Labelled, examples.texts, examples.labels):
        if vocabulary.can_read(vocabulary.tokenize(example.text)):
            readable.append(example)
        else:
            foreign.append(example)
    if not foreign:
        return readable, []
    note = (
        "Outside the English vocabulary, so matched only exactly: "
        f"{len(foreign):,}, such as '{foreign[0].text}'"
    )
    return readable, [note]


def _calibration(examples: list[Labelled], vocabulary: Vocabulary) -> list[list[int]]:
    """Sentences to observe the encoder on.

    A handful of examples would leave most neurons looking idle, so random words make up the number.
    """
    generator = random.Random(0)
    sample = generator.sample(examples, min(len(examples), _CALIBRATION_SENTENCES))
    texts = [example.text for example in sample]
    words = [
        unit for unit in vocabulary.units if unit.isascii() and unit.isalpha() and len(unit) > 1
    ]
    words = words[:_FILLER_VOCABULARY]
    # BERT lists its units by falling frequency.
    frequencies = [1 / (rank + 10) for rank in range(len(words))]
    while len(texts) < _CALIBRATION_SENTENCES:
        texts.append(" ".join(generator.choices(words, frequencies, k=_FILLER_LENGTH)))
    return [vocabulary.tokenize(text, _MAX_TOKENS) for text in texts]


def _progress(total: int, log: Log) -> Callable[[int], None]:
    reported = 0

    def report(encoded: int) -> None:
        nonlocal reported
        if encoded - reported >= _PROGRESS_STEP:
            reported = encoded
            log(f"  {encoded:,} of {total:,}")

    return report
