"""The C tokenizer and the exporter's against `tokenizers`, on the units that an export keeps."""

import json
import sys
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from hilbench_toolchain.intents.languages import ENGLISH
from hilbench_toolchain.intents.pretrained import load_vocabulary
from support.claw import DEVICE, Running, quick, tiny_sections, write_model

# `tokenizers` has older Unicode tables than Python, so only characters whose category never
# changed are compared.
STABLE = [
    character
    for character in map(chr, range(sys.maxunicode + 1))
    if unicodedata.category(character) == unicodedata.ucd_3_2_0.category(character)
    and unicodedata.category(character) not in ("Cn", "Cs", "Co")
]


@pytest.fixture(scope="module")
def vocabulary():
    return load_vocabulary(ENGLISH, None).cut(["a thermometer"], 12_800)


@pytest.fixture(scope="module")
def check(vocabulary, driver_program, tiny_examples, tmp_path_factory):
    reference = Tokenizer(
        models.WordPiece(vocabulary.ids, unk_token="[UNK]", max_input_chars_per_word=100)
    )
    reference.normalizer = normalizers.BertNormalizer()
    reference.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    sections = tiny_sections(tiny_examples, vocabulary)
    model = write_model(tmp_path_factory.mktemp("model") / "m.pcla", sections)

    def check(text):
        expected = [vocabulary.ids["[CLS]"], *reference.encode(text).ids, vocabulary.ids["[SEP]"]]
        assert driver.call("tokens", data=text.encode()) == expected, ascii(text)
        assert vocabulary.tokenize(text) == expected, ascii(text)

    with Running(driver_program, model) as driver:
        yield check


def test_table_has_the_promised_size(vocabulary):
    assert (len(vocabulary.units), len(vocabulary.slots())) == (12_800, 16_384)


def test_every_unit_is_found(check, vocabulary):
    for start in range(0, len(vocabulary.units), 50):
        check(" ".join(unit.replace("##", "zq") for unit in vocabulary.units[start : start + 50]))


def test_every_character(check):
    for start in range(0, len(STABLE), 100):
        check(" ".join(f"a{character}b" for character in STABLE[start : start + 100]))


def test_device_cases(check):
    for line in (DEVICE / "cases.jsonl").read_text(encoding="utf-8").splitlines():
        check(json.loads(line)["input"])


@quick
@given(st.text(st.sampled_from("aeinst AÉİß#'.-1\t\0\u0301\u200b\u00a0\ue000开ж한≠"), max_size=128))
@example("a" * 100)
@example("a" * 101)
@example("𝐚" * 128)
def test_mixed_text(check, text):
    check(text)
