"""What was run, on what, and by which bench."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hilbench._record import FileInfo, Record
from hilbench._record.target_info import TargetInfo
from hilbench._reports.conditions import describe_ram
from hilbench._reports.page.tiles import as_text
from hilbench._reports.phrases import counted, join_nonempty, nature_of
from hilbench_base.units import format_quantity

_MOST_FILES = 40
_SPELLINGS = {
    "qemu": "QEMU",
    "sha256": "SHA-256",
    "cpu": "CPU",
    "ram": "RAM",
    "ssh": "SSH",
    "arch": "architecture",
}


class Fact(NamedTuple):
    """One row of the provenance table."""

    heading: str
    value: str
    sha256: str = ""


class Provenance(NamedTuple):
    """The facts of one or more runs."""

    shared: list[Fact]  # by all the runs
    by_run: list[list[Fact]]  # the rest


def _heading(key: str) -> str:
    heading = " ".join(_SPELLINGS.get(part, part) for part in key.replace("_", " ").split())
    return heading[:1].upper() + heading[1:]


def _file_facts(role: str, files: Sequence[FileInfo]) -> Iterator[Fact]:
    for file in files[:_MOST_FILES]:
        size = format_quantity(file.size, "bytes")
        if file.file_count is not None:
            size = f"a folder of {counted(file.file_count, 'file')}, {size}"
        yield Fact(role, f"{file.name} ({size})", file.sha256)
    if len(files) > _MOST_FILES:
        yield Fact(role, f"{len(files) - _MOST_FILES:,} more, listed in record.json")


def _is_list_of_mappings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _flattened(mapping: dict[str, Any], prefix: str = "") -> Iterator[Fact]:
    """A fact for each key, and for each key of a mapping one level down."""
    for key, value in mapping.items():
        heading = _heading(prefix + key.removesuffix("_sha256"))
        if isinstance(value, dict) and not prefix:
            yield from _flattened(value, f"{key} ")
        elif key.endswith("_sha256"):
            yield Fact(heading, "", as_text(value))
        elif key == "packages" and _is_list_of_mappings(value):
            packages = [f"{package.get('name')} {package.get('version')}" for package in value]
            yield Fact(heading, as_text(packages))
        elif value in (None, "", [], {}):
            continue
        elif key.endswith("options") and isinstance(value, list):
            command_line = " ".join(map(as_text, value))
            yield Fact(heading, as_text(command_line))
        else:
            yield Fact(heading, as_text(value))


def _target_facts(target: TargetInfo) -> Iterator[Fact]:
    summary = f"{target.name}, {nature_of(target)}"
    yield Fact("Target", join_nonempty(": ", summary, target.evidence))
    fields = target.model_dump(exclude={"name", "emulated", "evidence", "provenance", "simulation"})
    if target.ram:
        fields["ram"] = describe_ram(target)
    yield from _flattened(fields)
    yield from _flattened(target.provenance)


def _facts(record: Record) -> Iterator[Fact]:
    if record.label:
        yield Fact("Build", record.label)
    yield from _file_facts("Binary", record.subject.files[:1])
    root = record.subject.root
    yield from _file_facts("Root file system", [root] if root else [])
    others = [file for file in record.subject.files[1:] if file is not root]
    yield from _file_facts("Subject's file", others)
    yield from _file_facts("Data", record.inputs)
    yield from _file_facts("Suite", [record.suite])
    yield from _target_facts(record.target)
    editions = f"record format {record.format}, judged by rules {record.rules}"
    yield Fact("Bench", f"hilbench {record.bench_version}, {editions}")


def provenance(records: Sequence[Record]) -> Provenance:
    runs = [list(_facts(record)) for record in records]
    shared = set(runs[0]).intersection(*runs)
    return Provenance(
        shared=[fact for fact in runs[0] if fact in shared],
        by_run=[[fact for fact in facts if fact not in shared] for facts in runs],
    )
