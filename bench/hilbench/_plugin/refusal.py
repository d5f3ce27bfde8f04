"""Ends pytest with one message and one of hilbench's exit codes."""

import contextlib
from collections.abc import Iterator

import pytest

from hilbench_base.errors import HilbenchError, UsageError, as_bench_errors
from hilbench_base.text import printable

_EXIT_CODE = "hil_exit_code"


def refusal(message: str, exit_code: int = UsageError.exit_code) -> pytest.UsageError:
    """The error to raise. pytest's own code for it, 4, would read as an incomplete run."""
    error = pytest.UsageError(message)
    setattr(error, _EXIT_CODE, exit_code)  # pytest's class is final
    return error


@contextlib.contextmanager
def as_refusal() -> Iterator[None]:
    """Turns the bench's own errors into refusals."""
    try:
        with as_bench_errors():
            yield
    except HilbenchError as error:
        raise refusal(printable(str(error)), error.exit_code) from None


def is_refusal(error: pytest.UsageError) -> bool:
    return hasattr(error, _EXIT_CODE)


def exit_code_of(error: pytest.UsageError) -> int:
    return getattr(error, _EXIT_CODE, UsageError.exit_code)
