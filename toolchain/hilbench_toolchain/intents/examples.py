"""The user's examples, checked against what the engine can hold."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hilbench_base.columns import Columns
from hilbench_base.errors import UsageError
from hilbench_base.marks import Mark, format_marks, parse_marked_texts
from hilbench_base.tables import Row, read_columns
from hilbench_base.text import quote
from hilbench_toolchain.intents.example_rows import ExampleRows
from hilbench_toolchain.intents.phrase import phrase_key
from hilbench_toolchain.intents.replies import read_replies
from hilbench_toolchain.intents.yaml_examples import read_yaml_rows

MAX_EXAMPLES = 50_000
MAX_INTENTS = 1_000
MAX_VALUE_NAMES = 128
MAX_MARKS = 16  # in one example
MAX_REQUEST = 128  # characters
_MAX_CHARACTERS = {"text": 1_000, "intent": 64, "reply": 256}
_COLUMNS = Columns(
    required=("text", "intent"),
    optional=("reply",),
    aliases={
        "text": (
            *("sentence", "utterance", "phrase", "example", "query", "question", "request"),
            *("message", "input", "texts", "sentences", "utterances", "phrases", "examples"),
            *("文本", "句子", "语句", "问题"),
        ),
        "intent": (
            *("label", "category", "class", "tag", "intent_name", "label_name", "label_text"),
            *("expected", "意图", "标签", "类别", "分类"),
        ),
        "reply": ("response", "answer", "回复", "回答"),
    },
)


class Labelled(NamedTuple):
    """A text, the index of its intent, and its values."""

    text: str
    label: int
    marks: list[Mark]


@dataclass(frozen=True)
class Examples:
    """The training data, with each intent known by its index."""

    intents: list[str]
    replies: list[str]  # one for each intent; with placeholders only if some text has marks
    texts: list[str]  # without their marks
    labels: list[int]  # one for each text
    phrases: dict[int, int]  # phrase key -> intent
    marks: list[list[Mark]]  # one list for each text

    def labelled(self) -> list[Labelled]:
        return list(map(Labelled, self.texts, self.labels, self.marks))


@dataclass(frozen=True)
class _Example(Row):
    """A row whose marks have been taken out of its text."""

    marks: list[Mark]


def read_examples(path: Path) -> tuple[Examples, list[str]]:
    """The examples, sorted so that the order of rows cannot change the model, and any warnings."""
    written = _read_rows(path)
    if len(written.texts) > MAX_EXAMPLES:
        raise UsageError(
            f"{path}: {len(written.texts):,} examples, and the limit is {MAX_EXAMPLES:,}; "
            "take a sample"
        )
    rows = _take_marks(path, [_normalise_row(path, row) for row in written.texts])
    reply_rows = [_normalise_row(path, row) for row in written.replies]
    for each in (*rows, *reply_rows):
        _check_lengths(path, each)
    intents = sorted({row.cells["intent"] for row in rows})
    if len(intents) > MAX_INTENTS:
        raise UsageError(
            f"{path}: {len(intents):,} intents, and the limit is {MAX_INTENTS:,}; merge some"
        )
    _check_mark_counts(path, rows)
    label_of = {intent: label for label, intent in enumerate(intents)}
    distinct, mark_warnings = _distinct(path, rows)
    value_names: dict[str, set[str]] = {intent: set() for intent in intents}
    for row in distinct:
        value_names[row.cells["intent"]].update(mark.name for mark in row.marks)
    replies, reply_warnings = read_replies(path, reply_rows, value_names)
    phrases, phrase_warnings = _phrases(path, rows)
    examples = Examples(
        intents=intents,
        replies=[replies.get(intent, "") for intent in intents],
        texts=[row.cells["text"] for row in distinct],
        labels=[label_of[row.cells["intent"]] for row in distinct],
        phrases={key: label_of[phrases[key]] for key in sorted(phrases)},
        marks=[row.marks for row in distinct],
    )
    return examples, [
        *written.warnings,
        *_case_warnings(path, "intents", ((row.line, row.cells["intent"]) for row in rows)),
        *_case_warnings(path, "values", ((row.line, m.name) for row in rows for m in row.marks)),
        *phrase_warnings,
        *mark_warnings,
        *reply_warnings,
    ]


def _read_rows(path: Path) -> ExampleRows:
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_yaml_rows(path, _COLUMNS)
    written = ExampleRows()
    for row in read_columns(path, _COLUMNS):
        written.add_text(row.line, row.cells["intent"], row.cells["text"])
        written.add_reply(row.line, row.cells["intent"], row.cells["reply"])
    return written


def _normalise_row(path: Path, row: Row) -> Row:
    """A request or a reply is one line, so a line break or tab inside a cell becomes a space."""
    cells = {
        name: unicodedata.normalize("NFC", re.sub("[ \t\r\n\u00a0]+", " ", cell).strip())
        for name, cell in row.cells.items()
    }
    for name, cell in cells.items():
        if control := re.search(r"[\x00-\x1f]", cell):
            raise UsageError(
                f"{path}:{row.line}: '{name}' holds the control character {control[0]!r}; remove it"
            )
    return Row(row.line, cells)


def _take_marks(path: Path, rows: list[Row]) -> list[_Example]:
    parsed = parse_marked_texts(path, [(row.line, row.cells["text"]) for row in rows])
    return [
        _Example(row.line, row.cells | {"text": plain}, marks)
        for row, (plain, marks) in zip(rows, parsed, strict=True)
    ]


def _check_lengths(path: Path, row: Row) -> None:
    for name, cell in row.cells.items():
        if len(cell) > _MAX_CHARACTERS[name]:
            raise UsageError(
                f"{path}:{row.line}: '{name}' has {len(cell)} characters; "
                f"shorten it to {_MAX_CHARACTERS[name]}"
            )


def _check_mark_counts(path: Path, rows: list[_Example]) -> None:
    names = set()
    for row in rows:
        if len(row.marks) > MAX_MARKS:
            raise UsageError(
                f"{path}:{row.line}: {len(row.marks)} marks, and the limit is {MAX_MARKS}; "
                "split the example"
            )
        for mark in row.marks:
            names.add(mark.name)
            if len(names) > MAX_VALUE_NAMES:
                raise UsageError(
                    f"{path}:{row.line}: '{mark.name}' is past the limit of {MAX_VALUE_NAMES} "
                    "names of values; merge some"
                )


def _distinct(path: Path, rows: list[_Example]) -> tuple[list[_Example], list[str]]:
    """One row for each text of each intent, sorted, and a warning where their marks differ.

    The row with the most marks is kept. The marks themselves settle a tie, not the order of rows.
    """
    kept: dict[tuple[str, str], _Example] = {}
    for row in sorted(rows, key=lambda row: (-len(row.marks), row.marks)):
        kept.setdefault((row.cells["text"], row.cells["intent"]), row)
    warnings = []
    for row in rows:
        twin = kept[row.cells["text"], row.cells["intent"]]
        if twin.marks != row.marks:
            warnings.append(
                f"{path}:{row.line}: line {twin.line} marks the same text differently, "
                f"and is used instead: {quote(format_marks(twin.cells['text'], twin.marks))}"
            )
    return [kept[key] for key in sorted(kept)], warnings


def _phrases(path: Path, rows: list[_Example]) -> tuple[dict[int, str], list[str]]:
    """The intent of each phrase key, and a warning for each text that two intents claim."""
    first: dict[int, Row] = {}
    disputed = set()
    warnings = []
    for row in rows:
        if len(row.cells["text"]) > MAX_REQUEST:
            continue
        # The engine does not compose accents, and a client may send either form.
        keys = [
            phrase_key(row.cells["text"]),
            phrase_key(unicodedata.normalize("NFD", row.cells["text"])),
        ]
        earlier = first.setdefault(keys[0], row)
        first.setdefault(keys[1], row)
        if earlier.cells["intent"] != row.cells["intent"]:
            disputed.update(keys)
            warnings.append(
                f"{path}:{row.line}: "
                f"line {earlier.line} gives the same text to '{earlier.cells['intent']}', "
                "so it will match neither intent exactly"
            )
    return {key: row.cells["intent"] for key, row in first.items() if key not in disputed}, warnings


def _case_warnings(path: Path, plural: str, names: Iterable[tuple[int, str]]) -> list[str]:
    """One for each (line, name) that differs from an earlier one only in case or in width."""
    first: dict[str, str] = {}
    warnings: dict[str, str] = {}
    for line, name in names:
        twin = first.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if twin != name:
            warnings.setdefault(
                name, f"{path}:{line}: '{name}' and '{twin}' are two {plural}; is one a typo?"
            )
    return list(warnings.values())
