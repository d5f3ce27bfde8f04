"""The files that `outputs` names: asking for them, keeping them, and what is amiss with them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from hilbench._probe.files import FILE, FOLDER, MISSING, FileEntry, check_target_path, save_entries
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench_base.fields import Text
from hilbench_base.text import quote

OutputPath = Annotated[Text, AfterValidator(check_target_path)]

_MOST_KEPT = 16 << 20  # bytes, of one run's outputs
_FOLDER = "outputs"
_LOG = "outputs.log"


@dataclass
class OutputWatch:
    """What one run sends back of the outputs, besides their names and sizes."""

    paths: Sequence[str]
    keeps: bool  # their content, as evidence
    compares: bool = False  # their hashes

    @classmethod
    def of(cls, paths: Sequence[str], logs: Path) -> "OutputWatch":
        """Only a scenario's first run keeps them, since it may have thousands."""
        return cls(list(dict.fromkeys(paths)), keeps=not (logs / _LOG).exists())

    def begin(self, script: Script) -> None:
        """Adds the step, which must come before the subject starts."""
        if self.paths:
            most_sent = _MOST_KEPT if self.keeps else 0
            script.add("watch-outputs", most_sent, self.compares, *self.paths)

    def keep(self, trace: Trace, label: str, logs: Path) -> None:
        """Writes them in a folder named after the run, and lists them in a log."""
        entries = trace.files.outputs
        if not self.keeps or not entries:
            return
        folder = _new_folder(logs / _FOLDER, label)
        lines = [f"--- {label} ---"]
        lines += [_describe(entry) for entry in entries if entry.content is not None]
        for path in self.paths:
            own = [entry for entry in entries if entry.path == path]
            # An absolute path goes apart, so that /data and data do not meet.
            destination = folder / f"_root{path}" if path.startswith("/") else folder / path
            left_out = save_entries(own, destination, empty_folders=False)
            lines += [f"left out: {why}" for why in left_out]
        with (logs / _LOG).open("a", encoding="utf-8") as log:
            log.write("\n".join(lines) + "\n")


def _new_folder(parent: Path, label: str) -> Path:
    name = re.sub(r"\W+", "-", label)
    folder, number = parent / name, 1
    while folder.exists():
        number += 1
        folder = parent / f"{name}-{number}"
    return folder


def _describe(entry: FileEntry) -> str:
    return f"{entry.full_name!r}: {entry.size:,} bytes"


def is_stale(entry: FileEntry) -> bool:
    """Whether an earlier run may have left it. Only the subject's own folder is made afresh."""
    return entry.is_old and entry.path.startswith("/")


def first_missing(trace: Trace) -> str | None:
    """The path of an output that was not there at the end."""
    for entry in trace.files.outputs:
        if entry.type == MISSING and not entry.name:
            return entry.path
    return None


def doubts_about_outputs(trace: Trace) -> Iterator[str]:
    """Why an output that is there cannot be taken for the subject's work."""
    entries = trace.files.outputs
    for top in entries:
        if top.name or top.type == MISSING:
            continue
        if top.type not in (FILE, FOLDER):
            yield f"the output {top.why_not_a_file}"
        elif all(is_stale(entry) for entry in entries if entry.path == top.path):
            yield (
                f"the output {quote(top.path)} was there before the subject started, and it did"
                " not write it; remove it in `setup`"
            )
