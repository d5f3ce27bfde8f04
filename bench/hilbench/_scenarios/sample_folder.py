"""A folder of samples, such as images or recordings, and the label of each.

A sample is labelled by a text file beside it, or else by the sub-folder that it is in.
"""

import hashlib
import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hilbench._record import FileInfo
from hilbench._subject.payload import describe_file
from hilbench_base.errors import UsageError
from hilbench_base.tables import read_text
from hilbench_base.text import printable

MOST_FILES = 500_000
_DEEPEST = 32  # levels of folders
_LARGEST_LABEL = 128 << 10  # bytes
_PROGRESS_INTERVAL = 5  # seconds
_ON_TARGET = "hilbench-samples"  # in the subject's working directory

_log = logging.getLogger("hilbench")

# What file managers, editors and archivers leave behind, and the notes that come with a data set.
_CLUTTER = re.compile(
    r"\..*|.*~|~\$.*|(eh)?thumbs\.db|desktop\.ini|__macosx|@eadir|icon\r|.*:zone\.identifier"
    r"|(readme|licen[cs]e|copying)(\.(txt|md|rst))?",
    re.IGNORECASE | re.DOTALL,
)
# At the top of the folder, these describe the data set, unless its samples are of that type.
_DOCUMENT_SUFFIXES = {".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml"}
_KEPT_SUFFIX = re.compile(r"(\.[a-z0-9]{1,4}(?=\.(gz|bz2|xz|zst)$))?\.[a-z0-9_]{1,12}$", re.I)


class Sample(NamedTuple):
    """One file of the folder."""

    name: str  # its path within the folder
    label: str | None


class Samples(NamedTuple):
    """All that a folder holds, in the order of their names."""

    samples: list[Sample]
    has_label_files: bool = False


def _error(folder: Path, name: str, problem: str) -> UsageError:
    return UsageError(f"{printable(str(folder / name))}: {problem}")


def _walk(folder: Path, below: str = "") -> Iterator[str]:
    if below.count("/") > _DEEPEST:
        raise _error(folder, below, f"past the limit of {_DEEPEST} levels of folders")
    try:
        with os.scandir(folder / below) as entries:
            for entry in entries:
                name = below + entry.name
                if _CLUTTER.fullmatch(entry.name):
                    continue
                if entry.is_symlink():
                    _check_link(folder, name)
                if entry.is_dir():
                    yield from _walk(folder, f"{name}/")
                elif entry.is_file():
                    yield name
                else:
                    raise _error(folder, name, "not a regular file; move it out of the folder")
    except OSError as error:
        raise _error(folder, below, f"cannot read it ({error.strerror})") from None


def _check_link(folder: Path, name: str) -> None:
    target = Path(os.path.realpath(folder / name))
    if not target.is_relative_to(folder.resolve()):
        problem = "is a link that leads out of the folder; put a copy in its place, as `cp -L` does"
        raise _error(folder, name, problem)
    if not target.is_file():
        raise _error(folder, name, "is a link, and not to a file; remove it")


def _list_files(folder: Path) -> list[str]:
    names = []
    for name in _walk(folder):
        names.append(name)
        if len(names) > MOST_FILES:
            raise UsageError(f"{folder}: past the limit of {MOST_FILES:,} files; use a part of it")
    return sorted(names, key=os.fsencode)


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122 (a Path for each file is slow)


def _stem(name: str) -> str:
    return name[: len(name) - len(_suffix(name))]


def _find_label_files(names: Sequence[str]) -> dict[str, list[str]]:
    """For each file, those that may hold its label: x.txt, x.gt.txt and x.png.txt for x.png."""
    texts_by_stem: dict[str, list[str]] = {}
    for name in names:
        if _suffix(name) == ".txt":
            texts_by_stem.setdefault(_stem(name).casefold(), []).append(name)
    found = {}
    for name in names:
        whole, stem = name.casefold(), _stem(name).casefold()
        stems = dict.fromkeys([stem, f"{stem}.gt", whole, f"{whole}.gt"])
        texts = [text for each in stems for text in texts_by_stem.get(each, ()) if text != name]
        if texts:
            found[name] = texts
    return found


def _find_samples(folder: Path) -> tuple[list[str], dict[str, list[str]]]:
    """The names of the samples, and the label files of those that have any."""
    names = _list_files(folder)
    label_files = _find_label_files(names)
    labels = {text for texts in label_files.values() for text in texts}
    names = [name for name in names if name not in labels]

    def may_be_document(name: str) -> bool:
        is_alone_at_top = "/" not in name and name not in label_files
        return is_alone_at_top and _suffix(name) in _DOCUMENT_SUFFIXES

    if suffixes := {_suffix(name) for name in names if not may_be_document(name)}:
        if label_files:
            suffixes.add(".txt")  # it may be the label of a sample that is missing
        names = [name for name in names if _suffix(name) in suffixes]
    if not names:
        raise UsageError(f"{folder}: holds no sample")
    return names, {name: label_files[name] for name in names if name in label_files}


def list_samples(folder: Path) -> list[str]:
    """The names of the samples alone, for a use that needs no labels."""
    return _find_samples(folder)[0]


def read_samples(folder: Path, *, labelled: bool) -> Samples:
    """Unless they must be `labelled`, samples with no sign of a label are taken without one."""
    names, label_files = _find_samples(folder)
    _check_texts_have_samples(folder, names)
    if label_files:
        return Samples(_label_by_files(folder, names, label_files), has_label_files=True)
    if labelled or all(name.count("/") == 1 for name in names):
        return Samples([Sample(name, _label_by_sub_folder(folder, name)) for name in names])
    return Samples([Sample(name, None) for name in names])


def _check_texts_have_samples(folder: Path, names: Sequence[str]) -> None:
    texts = [name for name in names if _suffix(name) == ".txt"]
    if 0 < len(texts) < len(names):
        problem = "no sample has the same name, so it labels none; add the sample, or remove it"
        raise _error(folder, texts[0], problem)


def _label_by_sub_folder(folder: Path, name: str) -> str:
    label, *rest = name.split("/")
    if not rest:
        problem = (
            "has no label; move it to a sub-folder that is named for its label, or write that in"
            f" {printable(_stem(name))}.txt"
        )
        raise _error(folder, name, problem)
    if len(rest) > 1:
        problem = (
            f"its label may be {shown(label)!r} or {shown(rest[-2])!r}; `dataset` must be a folder"
            " with one level of sub-folders, one for each label"
        )
        raise _error(folder, name, problem)
    return shown(label)


def _label_by_files(
    folder: Path, names: Sequence[str], label_files: dict[str, list[str]]
) -> list[Sample]:
    samples = []
    owners: dict[str, str] = {}
    for name in names:
        if name not in label_files:
            text = printable(PurePosixPath(_stem(name)).name)
            problem = f"has no label, though others have; write it in {text}.txt, or remove it"
            raise _error(folder, name, problem)
        text, *others = label_files[name]
        if others:
            both = printable(f"{text} or in {others[0]}")
            raise _error(folder, name, f"its label may be in {both}; keep one")
        if owners.setdefault(text, name) != name:
            both = printable(f"{owners[text]} or {name}")
            raise _error(folder, text, f"it may label {both}; keep only the samples in the folder")
        if (folder / text).stat().st_size > _LARGEST_LABEL:
            raise _error(folder, text, f"past the limit of {_LARGEST_LABEL >> 10} KiB for a label")
        samples.append(Sample(name, read_text(folder / text).strip()))
    return samples


def shown(name: str) -> str:
    """A file's name as text, though it may not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def requests_for_samples(
    folder: Path, names: Sequence[str], *, attached: bool
) -> tuple[dict[str, str], dict[str, Path]]:
    """The request for each sample, in the order of asking, and the files that the target needs.

    Nothing gives a label away: the order is that of the names' hashes, and a sample's path on the
    target is a number. One that is `attached` is read on the host, and only its content is sent.
    """
    shuffled = sorted(names, key=lambda name: hashlib.sha256(os.fsencode(name)).digest())
    if attached:
        return {name: _path_on_host(folder, name) for name in shuffled}, {}
    requests = {}
    for number, name in enumerate(shuffled, 1):
        suffix = _KEPT_SUFFIX.search(name)
        requests[name] = f"{_ON_TARGET}/{number:06}{suffix[0] if suffix else ''}"
    return requests, {request: folder / name for name, request in requests.items()}


def _path_on_host(folder: Path, name: str) -> str:
    if re.search(r"[\r\n\ud800-\udfff]|\s$", name):
        raise _error(folder, name, "its name cannot stand in a request; rename it")
    return str(folder.absolute() / name)


def describe_input(path: Path) -> FileInfo:
    """A folder's hash is that of the lines `HASH  NAME` of its files, as sha256sum prints them."""
    if not path.is_dir():
        return describe_file(path)
    names = _list_files(path)
    digest = hashlib.sha256()
    size = 0
    last_progress = time.monotonic()
    for count, name in enumerate(names):
        file = describe_file(path / name, shown(name))
        digest.update(b"%s  %s\n" % (file.sha256.encode(), os.fsencode(name)))
        size += file.size
        if time.monotonic() - last_progress >= _PROGRESS_INTERVAL:
            last_progress = time.monotonic()
            _log.info("%s: hashed %s of %s files", path.name, f"{count:,}", f"{len(names):,}")
    return FileInfo(name=path.name, size=size, sha256=digest.hexdigest(), file_count=len(names))
