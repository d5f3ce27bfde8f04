"""The errors that all three packages report as one message, with no traceback."""

import contextlib
from collections.abc import Iterator


class HilbenchError(Exception):
    """Says what happened, to what, and what to do next."""

    exit_code = 3


class UsageError(HilbenchError):
    """The command line, or a file that the user gave, is wrong."""

    exit_code = 2


class BenchError(HilbenchError):
    """The bench, its host or the board failed. Never the subject's fault."""


@contextlib.contextmanager
def as_bench_errors() -> Iterator[None]:
    """For the top of a command: turns unexplained file or connection trouble into a BenchError."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error) or type(error).__name__
        raise BenchError(f"{error.filename}: {cause}" if error.filename else cause) from error
    except EOFError as error:
        raise BenchError(f"a file or a connection ended early ({error!r})") from error
