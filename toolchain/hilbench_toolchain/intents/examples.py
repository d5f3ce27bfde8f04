"""The user's examples, checked against what the engine can hold."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from hilbench_base.errors import UsageError
from hilbench_base.tables import Row, read_table
from hilbench_toolchain.intents.phrase import phrase_key
from hilbench_toolchain.intents.yaml_examples import read_yaml_rows

MAX_EXAMPLES = 50_000
MAX_INTENTS = 1_000
MAX_REQUEST = 128  # characters
_MAX_CHARACTERS = {"text": 1_000, "intent": 64, "reply": 256}
_REQUIRED = ("text", "intent")
_OPTIONAL = ("reply",)


@dataclass(frozen=True)
class Examples:
    """The training data, with each intent known by its index."""

    intents: list[str]
    replies: list[str]  # one for each intent
    texts: list[str]
    labels: list[int]  # one for each text
    phrases: dict[int, int]  # phrase key -> intent


def read_examples(path: Path) -> tuple[Examples, list[str]]:
    """The examples, sorted so that the order of rows cannot change the model, and any warnings."""
    read = read_yaml_rows if path.suffix.lower() in (".yaml", ".yml") else read_table
    rows = read(path, _REQUIRED, _OPTIONAL)
    if len(rows) > MAX_EXAMPLES:
        raise UsageError(
            f"{path}: {len(rows):,} examples, and the limit is {MAX_EXAMPLES:,}; take a sample"
        )
    rows = [_normalise_row(path, row) for row in rows]
    intents = sorted({row.cells["intent"] for row in rows})
    if len(intents) > MAX_INTENTS:
        raise UsageError(
            f"{path}: {len(intents):,} intents, and the limit is {MAX_INTENTS:,}; merge some"
        )
    label_of = {intent: label for label, intent in enumerate(intents)}
    pairs = sorted({(row.cells["text"], label_of[row.cells["intent"]]) for row in rows})
    replies = _replies(path, rows)
    phrases, warnings = _phrases(path, rows)
    examples = Examples(
        intents=intents,
        replies=[replies.get(intent, "") for intent in intents],
        texts=[text for text, _ in pairs],
        labels=[label for _, label in pairs],
        phrases={key: label_of[phrases[key]] for key in sorted(phrases)},
    )
    return examples, [*_case_warnings(path, rows), *warnings]


def _normalise_row(path: Path, row: Row) -> Row:
    """A request or a reply is one line, so a line break or tab inside a cell becomes a space."""
    cells = {
        name: unicodedata.normalize("NFC", re.sub("[ \t\r\n\u00a0]+", " ", cell).strip())
        for name, cell in row.cells.items()
    }
    for name, cell in cells.items():
        if len(cell) > _MAX_CHARACTERS[name]:
            raise UsageError(
                f"{path}:{row.line}: '{name}' has {len(cell)} characters; "
                f"shorten it to {_MAX_CHARACTERS[name]}"
            )
        if control := re.search(r"[\x00-\x1f]", cell):
            raise UsageError(
                f"{path}:{row.line}: '{name}' holds the control character {control[0]!r}; remove it"
            )
    return Row(row.line, cells)


def _replies(path: Path, rows: list[Row]) -> dict[str, str]:
    first: dict[str, Row] = {}
    for row in rows:
        if row.cells["reply"]:
            earlier = first.setdefault(row.cells["intent"], row)
            if earlier.cells["reply"] != row.cells["reply"]:
                raise UsageError(
                    f"{path}:{row.line}: "
                    f"'{row.cells['intent']}' has another reply on line {earlier.line}; "
                    "an intent has one reply, so make them the same or leave one empty"
                )
    return {intent: row.cells["reply"] for intent, row in first.items()}


def _phrases(path: Path, rows: list[Row]) -> tuple[dict[int, str], list[str]]:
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


def _case_warnings(path: Path, rows: list[Row]) -> list[str]:
    """One for each intent whose name differs from an earlier one's only in case."""
    first: dict[str, str] = {}
    warnings: dict[str, str] = {}
    for row in rows:
        intent = row.cells["intent"]
        twin = first.setdefault(intent.casefold(), intent)
        if twin != intent:
            warnings.setdefault(
                intent,
                f"{path}:{row.line}: '{intent}' and '{twin}' are two intents; is one a typo?",
            )
    return list(warnings.values())
