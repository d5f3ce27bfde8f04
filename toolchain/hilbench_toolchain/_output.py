"""Output files that appear whole or not at all."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hilbench_toolchain._errors import UsageError


def check_output(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any long work, an output that would destroy an input or replace something that is no file."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path}: exists and is not a regular file; give the name of a file to write")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"{path}: the output would overwrite an input; choose another name")


def write_output(path: Path, content: bytes, *, executable: bool = False) -> None:
    """Write beside `path` and rename, so a running engine keeps the file that it mapped."""
    check_output(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    mode = 0o777 if executable else 0o666
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"{path}: cannot write it ({error.strerror}); choose another --out") from None
    finally:
        with suppress(OSError):
            draft.unlink()
