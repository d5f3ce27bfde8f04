"""Brings a file or a folder back from the target, on demand."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hilbench._probe.files import FILE, MISSING, FileEntry, check_target_path, save_entries
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench._subject.testbed import Testbed
from hilbench_base.errors import UsageError
from hilbench_base.text import quote
from hilbench_base.units import format_quantity

_LARGEST_FETCH = 256 << 20  # bytes


class NotFetched(UsageError):
    """The path is no file or folder that can be fetched. The message says why."""


class NoSuchFile(NotFetched):
    """Nothing is at the path."""


class Fetched(NamedTuple):
    """What was at one path on the target."""

    entries: Sequence[FileEntry]  # the first is the path itself

    @property
    def content(self) -> bytes | None:
        """A file's bytes, or None for a folder."""
        return self.entries[0].content

    def save(self, destination: Path) -> list[str]:
        """Writes it under that name. Returns a sentence for each thing in it that is left out."""
        return save_entries(self.entries, destination)


def add_fetch(script: Script, path: str) -> None:
    """Adds the step that sends a file or a folder. It makes one item of `trace.files.fetches`."""
    try:
        script.add("fetch", _LARGEST_FETCH, check_target_path(path))
    except ValueError as error:
        raise NotFetched(f"cannot fetch {quote(path)}: it {error}") from None


def take_fetched(trace: Trace) -> Fetched:
    """Takes the earliest fetch out of the trace. Raises NotFetched if it brought nothing."""
    entries = trace.files.fetches.pop(0)
    top = entries[0]
    if why := top.why_not_a_file:
        error = NoSuchFile if top.type == MISSING else NotFetched
        raise error(f"on the target, {why}")
    if top.type == FILE and top.content is None:
        limit = format_quantity(_LARGEST_FETCH, "bytes")
        raise NotFetched(f"on the target, {quote(top.path)} is past the limit of {limit} to fetch")
    return Fetched(entries)


def fetch(testbed: Testbed, path: str) -> Fetched:
    """In a job of its own. A relative path begins in the subject's folder."""

    def show_progress(trace: Trace) -> None:
        testbed.progress(f"fetched {format_quantity(trace.files.received, 'bytes')} of {path}")

    script = testbed.script()
    add_fetch(script, path)
    return take_fetched(testbed.run(script, "fetch", show_progress))
