"""Tells a report that any release of the bench wrote from a user's file of the same name."""

import contextlib
import hashlib
import re
import zlib
from pathlib import Path

from hilbench._reports.bencher import PREFIX
from hilbench._reports.markdown import MARKER
from hilbench._results.manifest import check_manifest_allows
from hilbench_base.cache import cache_root, content_key, file_sha256
from hilbench_base.errors import UsageError
from hilbench_base.output import check_no_links, write_output

_HEAD_SIZE = 1 << 16  # bytes
_LARGEST_PDF_STREAM = 64 << 20  # bytes, once inflated
# How each format begins. A change to a format must keep to this, or its reports could not be drawn
# again in place.
_BEGINNINGS = {
    ".html": r'\s*<!DOCTYPE html>.{0,1000}<meta name="generator" content="hilbench">',
    ".xml": r'<\?xml [^>]*>\s*<testsuites name="hilbench"',
    ".csv": r"\ufeff?subject,target,emulated,clock,started,run_verdict,",
    ".json": rf'\{{\n "{PREFIX}[^\n]+": \{{\n  "[a-z-]+": \{{\n   "value": ',
    ".md": (
        rf"##? \S+ \*\*[A-Z ]+\*\*[^\n]+\n\n{MARKER}\n"
        r"|"  # or as earlier releases wrote it
        r"(# \S+ \*\*[A-Z ]+\*\* over \d+ runs( \(\d+ simulated\))?\n\n)?"
        r"## \S+ \*\*[A-Z ]+\*\*: [^\n]+ on [^\n]+\n\n"
        r".*\| Scenario \| Requirement \| Limit \|"
    ),
    ".txt": r"(\S+\.)?run-on-\S+ (pass|fail|unknown)\n",
}
_PDF_CREATOR = b"/Creator (hilbench)"
_PDF_OBJECT_STREAM = re.compile(rb"/ObjStm.{0,200}?stream\r?\n", re.DOTALL)
_FIX = "move it, or choose another --out"


def is_our_report(path: Path) -> bool:
    """By how it begins, or else by its hash, which alone tells our folded stacks from others."""
    return _looks_like_ours(path) or _remembered_hash(path) == file_sha256(path)


def _looks_like_ours(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        return _is_our_pdf(path.read_bytes())
    with path.open("rb") as file:
        head = file.read(_HEAD_SIZE).decode(errors="replace")
    return suffix in _BEGINNINGS and bool(re.match(_BEGINNINGS[suffix], head, re.DOTALL))


def _is_our_pdf(content: bytes) -> bool:
    """The page's generator becomes the PDF's creator, which may lie in a compressed stream."""
    for header in _PDF_OBJECT_STREAM.finditer(content):
        with contextlib.suppress(zlib.error):
            objects = zlib.decompressobj().decompress(content[header.end() :], _LARGEST_PDF_STREAM)
            if _PDF_CREATOR in objects:
                return True
    return _PDF_CREATOR in content


def write_report(path: Path, content: bytes) -> None:
    """Writes what `hilbench report` has drawn, unless that would destroy a user's work."""
    check_manifest_allows(path, content)
    if not (path.is_file() and path.read_bytes() == content):
        _check_replaceable(path)
        write_output(path, content)
    with contextlib.suppress(OSError):  # a report does not depend on the cache
        hash_file = _hash_file(path)
        hash_file.parent.mkdir(parents=True, exist_ok=True)
        hash_file.write_text(hashlib.sha256(content).hexdigest())


def _check_replaceable(path: Path) -> None:
    """Only an empty file may give way to a report, or one of ours that nobody has edited."""
    check_no_links(path, path.parent)
    if not path.exists() or not path.stat().st_size:
        return
    if not is_our_report(path):
        raise UsageError(f"{path}: exists, and is not a report of the bench's; {_FIX}")
    if _remembered_hash(path) not in ("", file_sha256(path)):
        raise UsageError(f"{path}: has been changed since the bench wrote it; {_FIX}")


def _remembered_hash(report: Path) -> str:
    try:
        return _hash_file(report).read_text(errors="replace")
    except OSError:
        return ""


def _hash_file(report: Path) -> Path:
    """Holds the report's hash as it was last written. CSV and LAVA have no place for it."""
    return cache_root() / "reports" / content_key(bytes(report.resolve()))
