"""Standard streams that cannot change an exit code.

Their reader may leave, and their encoding may lack a character.
"""

import codecs
import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

_READER_HAS_LEFT = (errno.EPIPE, errno.ECONNRESET, errno.EIO)  # a pipe, a socket, a terminal
_PLAIN_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "─": "-", "µ": "u", "…": "..."})
_ASCII_FALLBACK = "hilbench-ascii-fallback"  # the name of a codec error handler


def _ascii_fallback(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_PLAIN_SIGNS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


class _TolerantFile(io.FileIO):
    """Drops what nobody is left to read.

    Any other failure to write a result, such as a full disk, is raised once.
    """

    def __init__(self, descriptor: int, *, carries_results: bool) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._must_report = carries_results

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if self._must_report and error.errno not in _READER_HAS_LEFT:
                self._must_report = False
                raise OSError(error.errno, error.strerror, "standard output") from None
            return len(data)


def _tolerant(stream: TextIO | None, *, carries_results: bool) -> TextIO:
    if stream is None:  # the descriptor was closed before Python started
        return Path(os.devnull).open("w", errors=_ASCII_FALLBACK)
    is_original = stream is sys.__stdout__ or stream is sys.__stderr__
    if not is_original:
        return stream  # a caller has put its own in place
    stream.flush()
    file = io.BufferedWriter(_TolerantFile(stream.fileno(), carries_results=carries_results))
    return io.TextIOWrapper(file, stream.encoding, _ASCII_FALLBACK, line_buffering=True)


@contextlib.contextmanager
def tolerant_streams() -> Iterator[None]:
    codecs.register_error(_ASCII_FALLBACK, _ascii_fallback)
    out = _tolerant(sys.stdout, carries_results=True)
    err = _tolerant(sys.stderr, carries_results=False)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            yield
        finally:
            err.flush()
            out.flush()
