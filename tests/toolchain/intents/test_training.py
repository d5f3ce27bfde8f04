"""Terms, folds, the tagger's arithmetic and the sparse tables, each against a plain statement."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from hilbench_base.marks import Mark, parse_marks
from hilbench_toolchain.intents.examples import Labelled
from hilbench_toolchain.intents.features import Features
from hilbench_toolchain.intents.folds import choose_folds
from hilbench_toolchain.intents.other_numbers import with_other_numbers
from hilbench_toolchain.intents.samples import Sample
from hilbench_toolchain.intents.sparse import SparseInputs
from hilbench_toolchain.intents.tagger import _Chains
from hilbench_toolchain.intents.tags import best_path, marks_of, tags_of
from hilbench_toolchain.intents.terms import split_terms
from support.claw import LETTERS, PIECES, quick


def labelled(*intents):
    return [
        Labelled(plain, label, marks)
        for label, texts in enumerate(intents)
        for plain, marks in map(parse_marks, texts)
    ]


@pytest.mark.parametrize(
    "parts",
    [
        "set|it|to|-2.5|C|.",
        "at|7:30|,|room|-|4",
        "调|到|-５|℃|，|1,500|，|3|-|5",
        "1|，|50|%",
    ],
)
def test_a_number_is_one_term(parts):
    text = parts.replace("t|i", "t i").replace("t|t", "t t").replace("o|-", "o -").replace("|", "")
    terms = split_terms(PIECES, text, PIECES.locate(text))
    assert [text[term.start : term.end] for term in terms] == parts.split("|")


def test_a_mark_within_a_word_takes_all_of_it():
    text, marks = parse_marks("the [bed](room)room at [2](a)[2](b)")
    terms = split_terms(LETTERS, text, [])
    names = ["a", "b", "room"]
    found = marks_of(terms, tags_of(terms, marks, names), names)
    assert found == [Mark(4, 11, "room"), Mark(15, 17, "a")]


def paths(tags, length):
    """Every sequence in which a value is continued only where it has begun."""
    for path in itertools.product(tags, repeat=length):
        pairs = zip((0, *path), path, strict=False)
        if all(tag % 2 or not tag or before in (tag - 1, tag) for before, tag in pairs):
            yield path


def score_of(path, scores, transitions):
    steps = sum(transitions[tag, before] for before, tag in itertools.pairwise(path))
    return steps + sum(scores[place, tag] for place, tag in enumerate(path))


@quick
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_viterbi_finds_the_best_of_all_paths(seed, length):
    generator = np.random.default_rng(seed)
    scores, transitions = generator.integers(-9, 9, (length, 7)), generator.integers(-9, 9, (7, 7))
    found = best_path(scores, transitions, np.array([1, 1, 1, 0, 0, 1, 1], bool))
    every = {path: score_of(path, scores, transitions) for path in paths([0, 1, 2, 5, 6], length)}
    assert every[tuple(found)] == max(every.values())


def test_the_taggers_loss_and_gradients_are_those_of_all_paths():
    examples = labelled(["a [b c](x) [d](y)"], ["[e](x) f"])
    samples = [
        Sample(label, marks, split_terms(LETTERS, text, []), None, None, None)
        for text, label, marks in examples
    ]
    chains = _Chains(samples, ["x", "y"], np.array([[1, 1], [1, 0]], bool))

    def plain_loss(flat):
        scores, transitions = np.split(flat.reshape(11, 5), [6])
        total = 0
        for rows, tags, right in ((scores[:4], 5, (0, 1, 2, 3)), (scores[4:], 3, (1, 0))):
            every = [score_of(path, rows, transitions) for path in paths(range(tags), len(rows))]
            total += logsumexp(every) - score_of(right, rows, transitions)
        return total

    flat = np.random.default_rng(0).normal(size=55)
    scores, transitions = np.split(flat.reshape(11, 5), [6])
    value, *gradients = chains.loss(scores.astype(np.float32), transitions)
    slopes = [(plain_loss(flat + 1e-6 * step) - plain_loss(flat)) / 1e-6 for step in np.eye(55)]
    assert value == pytest.approx(plain_loss(flat), abs=1e-4)
    assert np.concatenate(gradients).ravel() == pytest.approx(slopes, abs=1e-3)


def test_a_sparse_table_scores_as_it_was_fitted_and_keeps_its_largest_weights(monkeypatch):
    monkeypatch.setattr("hilbench_toolchain.intents.sparse._CHUNK_CELLS", 12)
    generator = np.random.default_rng(0)
    keys = generator.integers(2**32 - 15, 2**32, 60).astype(np.uint32)
    features = Features(20, generator.integers(0, 20, 60), keys)
    labels = np.arange(20) % 3
    inputs = SparseInputs(features, labels, 3, 100)
    inputs.favour_telling_features()
    weights = generator.normal(size=inputs.size)
    errors = generator.normal(size=(20, 3)).astype(np.float32)
    scores = inputs.scores(weights)
    assert inputs.table(weights).scores(features) == pytest.approx(scores, abs=0.01)
    assert inputs.gradient(errors) @ weights == pytest.approx((errors * scores).sum(), abs=1e-3)

    kept = SparseInputs(features, labels, 3, 10).table(weights).entries["weight"] / 1024
    assert sorted(np.abs(kept)) == pytest.approx(sorted(np.abs(weights))[-10:], abs=0.001)


def test_near_duplicates_share_a_fold_and_other_examples_do_not():
    groups = [
        ["turn on the light", "Turn on the light, please!", "please turn the light on"],
        ["light up the [hall](room)", "light up the [big back room](room)"],
        ["brightness 10", "brightness 85"],
        ["请把灯打开", "把灯打开吧"],
    ]
    examples = labelled(itertools.chain(*groups), ["stop it now", "stop it now please"])
    sample, folds = choose_folds(examples, LETTERS)
    fold_of = {example.text: fold for example, fold in zip(sample, folds, strict=True)}
    found = [{fold_of[parse_marks(text)[0]] for text in group} for group in groups]
    assert sorted(map(tuple, found)) == [(0,), (1,), (2,), (3,)]
    assert fold_of["stop it now"] == fold_of["stop it now please"] == -1


def test_other_numbers_replace_only_the_numbers_of_values_that_take_them():
    examples = labelled(
        ["wait [ten minutes](time) in [the hall](room)"],
        ["调到[二十](level)度"],
        ["play [one love](song)", "play [help](song)", "play [yesterday](song)"],
    )
    copies = with_other_numbers(examples)
    values = {tuple(text[start:end] for start, end, _ in marks) for text, _, marks in copies}
    assert {("twenty one minutes", "the hall"), ("零下八",), ("36.5",)} <= values
    assert {copy.label for copy in copies} == {0, 1}
