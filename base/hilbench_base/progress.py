"""Progress lines. Every package logs them to one logger, and the front end says where they go."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator


class _Handler(logging.Handler):
    """Writes each line with the seconds since the start."""

    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self._write = write
        self._started = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._write(f"[{time.monotonic() - self._started:4.0f} s] {record.getMessage()}")


@contextlib.contextmanager
def progress_to(write: Callable[[str], object]) -> Iterator[None]:
    logger = logging.getLogger("hilbench")
    handler = _Handler(write)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def name_progress(target: str) -> None:
    """Begins this process's lines with the target's name, for a run of several targets at once."""

    def add_name(record: logging.LogRecord) -> bool:
        prefix = f"{target}: "
        record.msg = prefix + record.getMessage().removeprefix(prefix)
        record.args = None
        return True

    logging.getLogger("hilbench").addFilter(add_name)


def heartbeat(text: str, interval: float = 20) -> Callable[[], None]:
    """Returns a function to call often during a wait. It logs the text every `interval` seconds."""
    due = time.monotonic() + interval

    def beat() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + interval
            logging.getLogger("hilbench").info("%s", text)

    return beat
