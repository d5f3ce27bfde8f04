"""The C Unigram tokenizer and the exporter's against `tokenizers`, on the units an export keeps."""

import unicodedata
from itertools import groupby

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from hilbench_toolchain.intents.examples import read_examples
from hilbench_toolchain.intents.languages import CHINESE
from hilbench_toolchain.intents.pretrained import load_vocabulary
from hilbench_toolchain.intents.vocabulary import UNKNOWN
from support.claw import CHINESE_DEVICE, Running, quick, tiny_sections, write_model

pytestmark = pytest.mark.needs("download")


@pytest.fixture(scope="module")
def vocabulary():
    return load_vocabulary(CHINESE, None).cut(["打开电磁阀", "こんにちは"], 12_800)


@pytest.fixture(scope="module")
def check(vocabulary, driver_program, tiny_examples, tmp_path_factory):
    unknown = vocabulary.ids[UNKNOWN]
    scores = [score / 256 for score in vocabulary.scores]
    reference = Tokenizer(models.Unigram(list(zip(vocabulary.units, scores, strict=True)), unknown))
    reference.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    reference.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    sections = tiny_sections(tiny_examples, vocabulary)
    model = write_model(tmp_path_factory.mktemp("model") / "m.pcla", sections)

    def check(text):
        tokens = driver.call("tokens", data=text.encode())
        assert vocabulary.tokenize(text) == tokens, ascii(text)
        # `tokenizers` makes one token of a run of unknown characters.
        runs = groupby(tokens[1:-1])
        fused = [token for id_, run in runs for token in ([id_] if id_ == unknown else run)]
        assert fused == reference.encode(text).ids, ascii(text)

    with Running(driver_program, model) as driver:
        yield check


def test_the_cut_keeps_common_characters_and_words_and_those_of_the_examples(vocabulary):
    assert len(vocabulary.units) == 12_800
    assert {"新闻", "温度", "天气", "▁light", "こんにちは", "ち"} <= set(vocabulary.units)
    # The first level of GB 2312 is the 3,755 characters of everyday use.
    codes = (bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
    everyday = {code.decode("gb2312", "ignore") for code in codes} - {""}
    assert len(everyday & set(vocabulary.units)) >= 0.99 * len(everyday)


def test_every_unit(check, vocabulary):
    units = [unit.lstrip("▁") for unit in vocabulary.units if not unit.startswith("[")]
    for start in range(0, len(units), 20):
        check(unicodedata.normalize("NFKC", "".join(units[start : start + 20]))[:128])


def test_device_examples(check):
    for text in read_examples(CHINESE_DEVICE / "examples.csv")[0].texts:
        check(text)


@quick
@given(st.text(st.sampled_from("打开灯温度中国人民的 \tTheＡ２2.，？℃㎡\u3000ж😀𠀀"), max_size=128))
@example("中" * 128)
@example("𠀀" * 128)
@example("℃" * 128)
def test_mixed_text(check, text):
    check(text)
