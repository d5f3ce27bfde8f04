"""How the `outputs` of one run differ from those of its control."""

from pathlib import PurePosixPath

from hilbench._probe.files import FILE, FOLDER, MISSING, FileEntry
from hilbench._subject.outputs import is_stale
from hilbench._subject.run import SubjectRun
from hilbench._subject.testbed import Skipped
from hilbench_base.text import quote

_Key = tuple[str, bytes]


def count_outputs(run: SubjectRun) -> int:
    """The files that the subject wrote, and that are not empty."""
    entries = run.trace.files.outputs
    return sum(1 for entry in entries if entry.type == FILE and entry.size and not entry.is_old)


def excuse_damage(run: SubjectRun, damaged: str) -> None:
    """The bench's own change to a file is not one of the subject's."""
    entries = run.trace.files.outputs
    for index, entry in enumerate(entries):
        if PurePosixPath(entry.full_name) == PurePosixPath(damaged):
            entries[index] = entry._replace(is_old=True)


def differing_output(control: SubjectRun, other: SubjectRun) -> str | None:
    """Describes the first difference. Raises Skipped if they could not be read to compare."""
    expected, found = _by_name(control), _by_name(other)
    pairs = [(expected.get(key), found.get(key)) for key in sorted(expected.keys() | found.keys())]
    pairs = [pair for pair in pairs if not _is_untouched(*pair)]
    for pair in pairs:
        for entry in pair:
            if entry and entry.problem:
                raise Skipped(f"the outputs cannot be compared: {entry.why_not_a_file}")
    return next(filter(None, (_difference(*pair) for pair in pairs)), None)


def _by_name(run: SubjectRun) -> dict[_Key, FileEntry]:
    entries = run.trace.files.outputs
    return {(entry.path, entry.name): entry for entry in entries if entry.type != MISSING}


def _is_untouched(expected: FileEntry | None, found: FileEntry | None) -> bool:
    """Whether the subject left it alone in both runs."""
    return found is not None and found.is_old and (expected is None or expected.is_old)


def _difference(expected: FileEntry | None, found: FileEntry | None) -> str | None:
    if expected is None:
        assert found is not None
        return f"the subject left the output {quote(found.full_name)}, and the control did not"
    name = quote(expected.full_name)
    if found is None or (found.type != FOLDER and is_stale(found)):
        return f"the subject did not make the output {name}, and the control did"
    if found.type != expected.type:
        return f"the output {name} is a {found.type}, and the control's is a {expected.type}"
    if found.size != expected.size:
        return f"the output {name} has {found.size:,} bytes, and the control's {expected.size:,}"
    if found.digest != expected.digest:
        return f"the content of the output {name} is not the control's"
    return None
