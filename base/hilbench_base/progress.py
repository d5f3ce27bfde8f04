"""Progress lines. All three packages log them to one logger, and the front end decides where they go."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator


class _Handler(logging.Handler):
    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self._write = write
        self._started = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._write(f"[{time.monotonic() - self._started:4.0f} s] {record.getMessage()}")


@contextlib.contextmanager
def progress_to(write: Callable[[str], object]) -> Iterator[None]:
    logger, handler = logging.getLogger("hilbench"), _Handler(write)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def name_progress(target: str) -> None:
    """For a process that runs one target among several: its lines begin with the target's name from now on."""

    def add_name(record: logging.LogRecord) -> bool:
        record.msg, record.args = (
            f"{target}: {record.getMessage().removeprefix(f'{target}: ')}",
            None,
        )
        return True

    logging.getLogger("hilbench").addFilter(add_name)
