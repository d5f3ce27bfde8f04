"""The export itself: choose the cuts, make them, quantise, train the head and the tagger, pack."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import replace

from hilbench_toolchain.container import Section, seal, sealed_size
from hilbench_toolchain.intents.budget import choose_cuts
from hilbench_toolchain.intents.costs import Costs, float_size
from hilbench_toolchain.intents.encoder import Encoder
from hilbench_toolchain.intents.examples import MAX_REQUEST, Examples, Labelled
from hilbench_toolchain.intents.head import blank_head, fit_head, with_threshold
from hilbench_toolchain.intents.languages import Language
from hilbench_toolchain.intents.options import MAX_LAYERS, Options
from hilbench_toolchain.intents.other_numbers import with_other_numbers
from hilbench_toolchain.intents.pcla import (
    encoder_sections,
    intent_sections,
    pack_pcla,
    value_section,
    vocabulary_sections,
)
from hilbench_toolchain.intents.prune import observe, prune_heads, prune_neurons
from hilbench_toolchain.intents.room import plan_room
from hilbench_toolchain.intents.samples import Sample, encode_examples
from hilbench_toolchain.intents.tagger import fit_tagger
from hilbench_toolchain.intents.vocabulary import Vocabulary

_MAX_TOKENS = MAX_REQUEST + 2  # with the start and end tokens
_CALIBRATION_SENTENCES = 1_000
_FILLER_VOCABULARY = 6_000  # words to draw from, for a sentence of random ones
_FILLER_LENGTH = 7  # words
_PROGRESS_SENTENCES = 2_000
_PROGRESS_STEPS = 20

Log = Callable[[str], None]


def train(
    examples: Examples,
    held_out: list[Labelled],
    language: Language,
    pretrained: tuple[Encoder, Vocabulary],
    options: Options,
    log: Log,
) -> tuple[bytes, list[str]]:
    """The model file, and the lines of a report on it."""
    intents = len(examples.intents)
    encoder, full_vocabulary = pretrained
    encoder = replace(encoder, positions=encoder.positions[:_MAX_TOKENS])
    hidden = encoder.embeddings.shape[1]
    training, foreign = _split_readable(examples, full_vocabulary)
    notes = list(_foreign_note(foreign, language))
    # An exact match needs its values too, and the tagger's features work in any script.
    extra = [example for example in foreign if example.marks] + with_other_numbers(training)
    room = plan_room(training, extra, full_vocabulary, options.budget)
    reserved = room.blank_sections(examples, hidden)
    costs = Costs(examples.intents, training, held_out, full_vocabulary, room, language)
    log(f"Observing the encoder on {len(examples.texts):,} examples of {intents:,} intents")
    encoder, vocabulary, vocabulary_tables = _cut(
        training, encoder, full_vocabulary, reserved, options, costs, log
    )

    log("Quantising, and encoding the examples")
    weights, stored = encoder_sections(encoder)
    has_values = bool(room.names)
    progress = _progress(len(training), log)
    samples = encode_examples(
        training, stored, vocabulary, with_term_vectors=has_values, on_progress=progress
    )
    log("Training the head")
    head = blank_head(intents, hidden)
    unseen = []
    if samples:
        head = fit_head(samples, intents, room.ngrams, language)
        unseen = encode_examples(held_out, stored, vocabulary)
    head = with_threshold(head, samples, unseen, options.keep, language)
    tagger = None
    if has_values:
        log("Training the tagger")
        more = encode_examples(extra, stored, vocabulary, with_term_vectors=True)
        tagger = fit_tagger(samples + more, intents, room.features, _steps(log))
        notes += _split_terms(training, samples)

    sections = [*vocabulary_tables, *weights]
    sections += [*intent_sections(examples, head, stored.tap), value_section(tagger)]
    content = seal(pack_pcla(sections))
    log("Measuring: the finished model")
    cut = "INT4, with the tokenizer and the intents"
    costs.add(cut, len(content), stored, vocabulary, head, tagger)
    return content, [
        f"The model is for {language.name}, and is cut from {language.encoder}.",
        *costs.lines(),
        f"A request is out of scope below a cosine of {head.threshold:.2f}.",
        *notes,
    ]


def _cut(
    training: list[Labelled],
    original: Encoder,
    full_vocabulary: Vocabulary,
    reserved: list[Section],
    options: Options,
    costs: Costs,
    log: Log,
) -> tuple[Encoder, Vocabulary, list[Section]]:
    """The encoder and its vocabulary within the budget, and the vocabulary's sections.

    Each cut is measured.
    """
    hidden = original.embeddings.shape[1]
    encoder = replace(original, layers=original.layers[:MAX_LAYERS])
    encoder, strong = observe(encoder, _calibration(training, full_vocabulary))

    @functools.cache
    def tables(units: int) -> tuple[Vocabulary, list[Section]]:
        vocabulary = full_vocabulary.cut((example.text for example in training), units)
        return vocabulary, vocabulary_sections(vocabulary)

    def size_without_encoder(units: int) -> int:
        return sealed_size(pack_pcla([*tables(units)[1], *reserved]))

    head_counts = [len(heads) for heads in strong]
    cuts = choose_cuts(encoder, head_counts, size_without_encoder, options)
    vocabulary, sections = tables(cuts.units)

    def measure(cut: str, result: Encoder, units: Vocabulary = vocabulary) -> None:
        log(f"Measuring: {cut}")
        costs.add(cut, float_size(result), result, units)

    measure("none: the whole encoder in float32", original, full_vocabulary)
    layers = len(cuts.widths)
    if layers < len(original.layers):
        encoder = replace(encoder, layers=encoder.layers[:layers])
        measure(f"layers to the first {layers}", encoder, full_vocabulary)
    rows = [full_vocabulary.ids[unit] for unit in vocabulary.units]
    encoder = replace(encoder, embeddings=encoder.embeddings[rows])
    measure(f"vocabulary to {len(rows):,} units", encoder)
    if cuts.prune_heads:
        before = layers * hidden // encoder.head_size
        encoder = prune_heads(encoder, strong)
        measure(f"heads from {before} to {sum(head_counts[:layers])}", encoder)
    widths = " to ".join(f"{width:,}" for width in sorted({min(cuts.widths), max(cuts.widths)}))
    encoder = prune_neurons(encoder, cuts.widths)
    measure(f"neurons to {widths} a layer", encoder)
    return encoder, vocabulary, sections


def _split_readable(
    examples: Examples, full_vocabulary: Vocabulary
) -> tuple[list[Labelled], list[Labelled]]:
    """The examples that the encoder can spell, and the others."""
    vocabulary = full_vocabulary.cut(examples.texts, len(full_vocabulary.units))
    readable: list[Labelled] = []
    foreign: list[Labelled] = []
    for example in examples.labelled():
        tokens = vocabulary.tokenize(example.text)
        if vocabulary.can_read(tokens):
            readable.append(example)
        elif len(tokens) > 2:  # or else the engine calls it empty
            foreign.append(example)
    return readable, foreign


def _foreign_note(foreign: list[Labelled], language: Language) -> Iterator[str]:
    if foreign:
        yield (
            f"Outside the {language.name} vocabulary, so matched only exactly: "
            f"{len(foreign):,}, such as '{foreign[0].text}'. See --language."
        )


def _split_terms(examples: list[Labelled], samples: list[Sample]) -> Iterator[str]:
    """A note on marks that start or end within a term."""
    split = [
        example.text[term.start : term.end]
        for example, sample in zip(examples, samples, strict=True)
        for start, end, _ in example.marks
        for term in sample.terms
        if term.start < start < term.end or term.start < end < term.end
    ]
    if split:
        yield (
            "Marks that cut through a word or a number, and were widened to all of it: "
            f"{len(split):,}, such as in '{split[0]}'"
        )


def _calibration(examples: list[Labelled], vocabulary: Vocabulary) -> list[list[int]]:
    """Sentences to observe the encoder on.

    A handful of examples would leave most neurons looking idle, so random words make up the number.
    """
    generator = random.Random(0)
    sample = generator.sample(examples, min(len(examples), _CALIBRATION_SENTENCES))
    texts = [example.text for example in sample]
    words = vocabulary.common_words()[:_FILLER_VOCABULARY]
    frequencies = [1 / (rank + 10) for rank in range(len(words))]
    while len(texts) < _CALIBRATION_SENTENCES:
        texts.append("".join(generator.choices(words, frequencies, k=_FILLER_LENGTH)))
    return [vocabulary.tokenize(text, _MAX_TOKENS) for text in texts]


def _progress(total: int, log: Log) -> Callable[[int], None]:
    def report(encoded: int) -> None:
        if encoded % _PROGRESS_SENTENCES == 0:
            log(f"  {encoded:,} of {total:,}")

    return report


def _steps(log: Log) -> Callable[[], None]:
    steps = itertools.count(1)

    def report() -> None:
        if (step := next(steps)) % _PROGRESS_STEPS == 0:
            log(f"  step {step}")

    return report
