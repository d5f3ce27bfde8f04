"""What was run, on what, and by which bench."""

from collections.abc import Iterator, Sequence
from typing import Any

from hilbench._record import FileInfo, Record
from hilbench._reports.page.tiles import as_text
from hilbench._reports.phrases import NATURES
from hilbench_base.units import format_quantity

_MOST_FILES = 40
_WORDS = {
    "qemu": "QEMU",
    "sha256": "SHA-256",
    "cpu": "CPU",
    "ram": "RAM",
    "ssh": "SSH",
    "arch": "architecture",
}

Fact = tuple[str, str, str]  # what it is, its value, and a SHA-256 if it has one


def _heading(key: str) -> str:
    words = " ".join(_WORDS.get(word, word) for word in key.replace("_", " ").split())
    return words[:1].upper() + words[1:]


def _files(role: str, files: Sequence[FileInfo]) -> Iterator[Fact]:
    for file in files[:_MOST_FILES]:
        yield role, f"{file.name} ({format_quantity(file.size, 'bytes')})", file.sha256
    if len(files) > _MOST_FILES:
        yield role, f"{len(files) - _MOST_FILES:,} more, listed in record.json", ""


def _flattened(facts: dict[str, Any], prefix: str = "") -> Iterator[Fact]:
    for key, value in facts.items():
        if isinstance(value, dict) and not prefix:
            yield from _flattened(value, f"{key} ")
        elif key.endswith("_sha256"):
            yield _heading(prefix + key.removesuffix("_sha256")), "", as_text(value)
        elif (
            key == "packages"
            and isinstance(value, list)
            and all(isinstance(each, dict) for each in value)
        ):
            yield (
                _heading(prefix + key),
                as_text([f"{each.get('name')} {each.get('version')}" for each in value]),
                "",
            )
        elif value not in (None, "", [], {}):
            text = as_text(
                " ".join(map(as_text, value))
                if key.endswith("options") and isinstance(value, list)
                else value
            )
            yield _heading(prefix + key), text, ""


def _facts(record: Record) -> Iterator[Fact]:
    target = record.target
    yield from _files("Binary", record.subject.files[:1])
    yield from _files("Subject's file", record.subject.files[1:])
    yield from _files("Data", record.inputs)
    yield from _files("Suite", [record.suite])
    yield (
        "Target",
        ": ".join(filter(None, [f"{target.name}, {NATURES[target.emulated]}", target.evidence])),
        "",
    )
    described = target.model_dump(exclude={"name", "emulated", "evidence", "provenance"})
    yield from _flattened(described | {"ram": target.ram and format_quantity(target.ram, "bytes")})
    yield from _flattened(target.provenance)
    yield (
        "Bench",
        f"hilbench {record.bench_version}, record format {record.format}, judged by rules {record.rules}",
        "",
    )


def provenance(records: Sequence[Record]) -> tuple[list[Fact], list[list[Fact]]]:
    """What all the runs share, and then what each has of its own."""
    each = [list(_facts(record)) for record in records]
    shared = set(each[0]).intersection(*each)
    return [fact for fact in each[0] if fact in shared], [
        [fact for fact in own if fact not in shared] for own in each
    ]
