"""SNIPS (Coucke et al., 2018, CC0): requests with values, as examples and as a data set to test."""

import json
from pathlib import Path

from hilbench_base.marks import Mark, format_marks
from hilbench_toolchain.public_data import PublicFile, fetch, write_json_lines

_FOLDER = "https://raw.githubusercontent.com/sonos/nlu-benchmark/b86ac7f1577868c42158d0dec77db50956046696/2017-06-custom-intent-engines"
_FILES = (
    (
        "train",
        "AddToPlaylist",
        134_007,
        "553197a443cab26ab826dfdd43bd183faaae097c0f656f2bbd80cc116da28c3f",
    ),
    (
        "train",
        "BookRestaurant",
        143_437,
        "b07de5634d4ecba87428bfbbeec6b14359ba727c92ccb3522238aa5fc6a2ba1a",
    ),
    (
        "train",
        "GetWeather",
        112_275,
        "2b15bd68a5af583dd65b5e20871b9462b8c7ef458016e8115a428c6f7c2b4b97",
    ),
    (
        "train",
        "PlayMusic",
        102_014,
        "7841351e7bf9f3fb87fc41ce291a02636c51d2a9a4c19c11491fa4cba7a40c3f",
    ),
    (
        "train",
        "RateBook",
        163_826,
        "ebc159ffdebbd89a2a1f13ab48b5af4d59f4a647ccf2fb3d962fc06e1114e84d",
    ),
    (
        "train",
        "SearchCreativeWork",
        96_267,
        "1997aedffa7227fe572e7616dc8ec836f8f8f2447391069ebb59c6491a946425",
    ),
    (
        "train",
        "SearchScreeningEvent",
        111_327,
        "7dd079699f1141675a1f4f71c5a4aee7065609198e9470613e566768aae0873d",
    ),
    (
        "validate",
        "AddToPlaylist",
        44_160,
        "14cc9ee49ae477b1452632a6e835498cf4c32da397b16967c82abb3e50403e83",
    ),
    (
        "validate",
        "BookRestaurant",
        49_353,
        "4f7258ccc768b777b2eb8916532db9aa50dbd058ddf1ffb0dc59218963e7442a",
    ),
    (
        "validate",
        "GetWeather",
        39_612,
        "60c095e193655d6ca92be220fed3926ca25e18cd70c85664145efe25d80993af",
    ),
    (
        "validate",
        "PlayMusic",
        33_122,
        "922212775e26259d5bffeaf79b6048d070ca017d229df00b2cc9800f71c75d20",
    ),
    (
        "validate",
        "RateBook",
        52_854,
        "c1f8b4114da0bb5e8afd78a8062766e18b2eabb0e717539598db01b09d04619b",
    ),
    (
        "validate",
        "SearchCreativeWork",
        31_404,
        "8a5e830eddb185d3e4a9d27ded140a145d04766bdce0e58834676ede32d13e77",
    ),
    (
        "validate",
        "SearchScreeningEvent",
        35_716,
        "81e1445713e03c7c3e615353c5f3fee05f369fe9834100b9b9735900a96b9498",
    ),
)
# The set has no other split to test on than the one that it calls "validate".
_SPLITS = {
    "train": ("train.jsonl", ("text", "intent")),
    "validate": ("test.jsonl", ("input", "expected")),
}


def write_snips(folder: Path) -> dict[Path, int]:
    """Returns the number of rows in each file written."""
    files: dict[str, list[dict[str, str]]] = {}
    for split, intent, size, sha256 in _FILES:
        name = f"{split}_{intent}.json"
        file = PublicFile(f"snips/{name}", f"{_FOLDER}/{intent}/{name}", size, sha256)
        output, columns = _SPLITS[split]
        for query in json.loads(fetch(file).read_bytes())[intent]:
            row = dict(zip(columns, (_marked(query["data"]), intent), strict=True))
            files.setdefault(output, []).append(row)
    return write_json_lines(folder, files)


def _marked(parts: list[dict[str, str]]) -> str:
    plain = ""
    marks = []
    for part in parts:
        text = part["text"].replace("\n", " ")
        if "entity" in part:
            start = len(plain) + len(text) - len(text.lstrip())
            marks.append(Mark(start, start + len(text.strip()), part["entity"]))
        plain += text
    return format_marks(plain, marks).strip()
