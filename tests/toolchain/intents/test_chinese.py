"""The choice of a language, and the real Chinese model in the released engine."""

import re

import pytest

from hilbench_base.errors import UsageError
from hilbench_base.marks import parse_marks
from hilbench_base.tables import read_table
from hilbench_toolchain.engine import build_claw
from hilbench_toolchain.intents import reference
from hilbench_toolchain.intents.examples import Examples, read_examples
from hilbench_toolchain.intents.languages import CHINESE, ENGLISH, detect_language, parse_language
from hilbench_toolchain.intents.model import Model
from support.claw import CHINESE_DEVICE, DEVICE, HOST, clawtool, replies


def examples_of(*intents):
    texts = [text for phrases in intents for text in phrases]
    labels = [label for label, phrases in enumerate(intents) for _ in phrases]
    return Examples([], [], texts, labels, {}, [])


@pytest.mark.parametrize(
    ("examples", "language"),
    [
        (read_examples(DEVICE / "examples.csv")[0], ENGLISH),  # it has a few exact phrases
        (read_examples(CHINESE_DEVICE / "examples.csv")[0], CHINESE),
        (examples_of(["打开WiFi"], ["關燈"]), CHINESE),
        (examples_of(*[["on"] * 5 + ["开"]] * 20), CHINESE),
        (examples_of(["on"] * 100, ["开灯", "开门", "开窗"]), CHINESE),
        (examples_of(["привет", "café ，。"]), ENGLISH),
    ],
)
def test_the_examples_decide_the_language(examples, language):
    assert detect_language(examples) == language


def test_a_language_is_named_as_people_name_it():
    names = ["zh_CN", "Chinese", "zh-Hant", "mixed", "EN", "english", "auto"]
    assert list(map(parse_language, names)) == [*[CHINESE] * 4, ENGLISH, ENGLISH, None]
    with pytest.raises(UsageError, match="'french' is not auto, english"):
        parse_language("french")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("chinese") / "m.pcla"
    result = clawtool("export", "intents", CHINESE_DEVICE / "examples.csv", "--out", path)
    assert result.returncode == 0, result.stderr
    assert "The model is for Chinese" in result.stdout
    assert path.stat().st_size <= 7.2 * 2**20
    return path


def inputs(name):
    rows = read_table(CHINESE_DEVICE / name, ["input", "expected"])
    return [(*parse_marks(row.cells["input"]), row.cells["expected"]) for row in rows]


@pytest.mark.needs("download")
def test_unseen_phrasings_and_values_are_understood(model):
    cases = inputs("cases.jsonl")
    answers = replies(build_claw(HOST), model, [text for text, _, _ in cases])
    right = [
        (answer[:2], answer[5:]) == (["0000", intent], [f"{n}={text[a:b]}" for a, b, n in marks])
        for answer, (text, marks, intent) in zip(answers, cases, strict=True)
    ]
    assert sum(right) >= 0.9 * len(cases)


@pytest.mark.needs("download")
def test_most_other_requests_are_out_of_scope(model):
    texts = [text for text, _, _ in inputs("out-of-scope.jsonl")]
    codes = [answer[0] for answer in replies(build_claw(HOST), model, texts)]
    assert codes.count("0B01") >= 0.6 * len(codes)


@pytest.mark.needs("download")
def test_the_engine_answers_as_the_numpy_reference_does(model):
    stored = Model(model)
    texts = [*(CHINESE_DEVICE / "requests.txt").read_text("utf-8").splitlines(), "сколько стоит"]
    expected = [reference.answer(stored, text) for text in texts]
    assert replies(build_claw(HOST), model, texts) == expected


@pytest.mark.needs("download")
def test_inspect_and_compare(model):
    description = clawtool("inspect", model).stdout
    assert "Format 2, for Chinese" in description
    assert re.search(r"temperature_set\t.*\tvalues: room, temperature", description)
    table = clawtool("compare", model, "请把客厅的灯打开").stdout
    assert float(re.search(r"vectors: ([\d.]+\d)", table)[1]) > 0.95
