"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hilbench_base.errors import UsageError


def check_output(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuses, before any long work, an output that would replace an input or what is no file."""
    if path.exists() and not path.is_file():
        raise UsageError(
            f"{path}: exists and is not a regular file; give the name of a file to write"
        )
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"{path}: the output would overwrite an input; choose another name")


def check_no_links(path: Path, top: Path) -> None:
    """Refuses to write `path` through a link, or in the place of what is not a plain file.

    Only what is below `top`, the folder that the user named, is checked.
    """
    depth = len(path.relative_to(top).parts)
    for place in reversed([path, *path.parents][:depth]):
        if place.is_symlink():
            raise UsageError(
                f"{place}: a link that the bench did not make; move it, or name another folder"
            )
        is_right_type = place.is_file() if place == path else place.is_dir()
        if place.exists() and not is_right_type:
            raise UsageError(
                f"{place}: stands where {path} would go; move it, or name another folder"
            )


def add_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Writes those that the folder lacks, or none if one of the names has other content."""
    for name, content in contents.items():
        path = folder / name
        if not (path.is_file() and path.read_bytes() == content):
            check_no_links(path, folder)
            if path.exists():
                raise UsageError(
                    f"{path}: exists with other content, so nothing was written; "
                    "name another folder"
                )
    for name, content in contents.items():
        if not (folder / name).exists():
            write_output(folder / name, content)


@contextmanager
def atomic_write(path: Path, *, mode: int = 0o666, draft: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends, unless it raises.

    The content is written to `draft`, synced and renamed, so a crash leaves the old file or the
    new one, and a running engine keeps the file that it mapped. Raises OSError.
    """
    draft = draft or path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_output(path: Path, content: bytes, *, executable: bool = False) -> None:
    """Writes a file that the user named, with the folders above it. A failure is a usage error."""
    check_output(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, mode=0o777 if executable else 0o666) as file:
            file.write(content)
    except OSError as error:
        raise UsageError(
            f"{path}: cannot write it ({error.strerror}); choose another --out"
        ) from None
