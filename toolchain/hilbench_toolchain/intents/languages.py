"""The languages that a model can be made for, each with its pretrained encoder."""

from collections import Counter
from dataclasses import dataclass

from hilbench_base.errors import UsageError
from hilbench_toolchain.intents.characters import is_ideograph
from hilbench_toolchain.intents.examples import Examples

_CHINESE_SHARE = 0.1  # of the examples, from which they count as mixed
_CHINESE_IN_ONE_INTENT = 3  # examples; fewer are taken for phrases to be matched exactly


@dataclass(frozen=True)
class Language:
    """A sentence encoder on the Hugging Face hub (Apache-2.0), and what suits it."""

    name: str
    encoder: str
    revision: str
    sha256: dict[str, str]  # of each file that is needed
    megabytes: int
    # The length at which the head sees a sentence vector, beside the n-grams' 1. The longer it is,
    # the more the head relies on the encoder.
    vector_length: float
    # Bounds on an out-of-scope threshold that is set without held-out examples.
    lowest_threshold: float
    highest_thresholds: tuple[float, float]  # with ten examples for each intent, and with fifty


ENGLISH = Language(
    name="English",
    encoder="all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    sha256={
        "vocab.txt": "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
    megabytes=91,
    vector_length=1.2,
    lowest_threshold=0.25,
    highest_thresholds=(0.45, 0.6),
)
CHINESE = Language(
    name="Chinese",
    encoder="paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    sha256={
        "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
    megabytes=480,
    vector_length=0.45,
    lowest_threshold=0.55,
    highest_thresholds=(0.68, 0.75),
)
_BY_NAME = {
    "auto": None,
    **dict.fromkeys(("english", "en"), ENGLISH),
    **dict.fromkeys(("chinese", "zh", "中文", "mixed", "multilingual"), CHINESE),
}


def parse_language(name: str) -> Language | None:
    """None leaves the choice to the examples. A locale such as zh_CN is its language."""
    key = name.strip().casefold().replace("_", "-").partition("-")[0]
    if key not in _BY_NAME:
        raise UsageError(f"--language: {name!r} is not auto, english (en), chinese (zh) or mixed")
    return _BY_NAME[key]


def detect_language(examples: Examples) -> Language:
    chinese = Counter(
        label
        for text, label in zip(examples.texts, examples.labels, strict=True)
        if any(map(is_ideograph, text))
    )
    is_common = chinese.total() >= _CHINESE_SHARE * len(examples.texts)
    is_taught = any(count >= _CHINESE_IN_ONE_INTENT for count in chinese.values())
    return CHINESE if is_common or is_taught else ENGLISH
