"""Tells a report that the bench wrote, in this release or an earlier one, from a user's file of the same name."""

import contextlib
import hashlib
import re
import zlib
from pathlib import Path

from hilbench._results.manifest import check_unsealed
from hilbench_base.cache import cache_root, content_key, file_sha256
from hilbench_base.errors import UsageError
from hilbench_base.output import check_way_to, write_output

_HEAD = 1 << 16
_LARGEST_PDF_PART = 64 << 20
# How each format begins. A change to a format must keep to this, or its reports could not be drawn again in place.
_BEGINNINGS = {
    ".html": r'\s*<!DOCTYPE html>.{0,1000}<meta name="generator" content="hilbench">',
    ".xml": r'<\?xml [^>]*>\s*<testsuites name="hilbench"',
    ".csv": r"subject,target,emulated,clock,started,run_verdict,",
    ".md": r"(# \S+ \*\*[A-Z ]+\*\* over \d+ runs\n\n)?## \S+ \*\*[A-Z ]+\*\*: [^\n]+ on [^\n]+\n\n.*"
    r"\| Scenario \| Requirement \| Limit \|",
    ".txt": r"(\S+\.)?run-on-\S+ (pass|fail|unknown)\n",
}
_PDF_CREATOR = b"/Creator (hilbench)"
_PDF_OBJECTS = re.compile(rb"/ObjStm.{0,200}?stream\r?\n", re.DOTALL)


def is_our_report(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        return _is_our_pdf(path.read_bytes())
    with path.open("rb") as file:
        head = file.read(_HEAD).decode(errors="replace")
    return suffix in _BEGINNINGS and bool(re.match(_BEGINNINGS[suffix], head, re.DOTALL))


def _is_our_pdf(content: bytes) -> bool:
    """The page's generator becomes the PDF's creator, which may lie in a compressed stream of objects."""
    for found in _PDF_OBJECTS.finditer(content):
        with contextlib.suppress(zlib.error):
            if _PDF_CREATOR in zlib.decompressobj().decompress(
                content[found.end() :], _LARGEST_PDF_PART
            ):
                return True
    return _PDF_CREATOR in content


def check_replaceable(path: Path) -> None:
    """Only an empty file may give way to a report, or one of ours that nobody has edited."""
    check_way_to(path, path.parent)
    if not path.exists() or not path.stat().st_size:
        return
    if not is_our_report(path):
        raise UsageError(
            f"{path}: exists, and is not a report of the bench's; move it, or choose another --out"
        )
    with contextlib.suppress(OSError):
        if _last_hash(path).read_bytes() not in (b"", file_sha256(path).encode()):
            raise UsageError(
                f"{path}: has been changed since the bench wrote it; move it, or choose another --out"
            )


def write_report(path: Path, content: bytes) -> None:
    check_unsealed(path, content)
    if not (path.is_file() and path.read_bytes() == content):
        check_replaceable(path)
        write_output(path, content)
    with contextlib.suppress(OSError):  # a report does not depend on the cache
        _last_hash(path).parent.mkdir(parents=True, exist_ok=True)
        _last_hash(path).write_text(hashlib.sha256(content).hexdigest())


def _last_hash(path: Path) -> Path:
    """Kept apart from the report, since CSV and LAVA have no place for it."""
    return cache_root() / "reports" / content_key(bytes(path.resolve()))
