"""The pieces that a scenario's section is laid out from. Each has a macro of the same name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

MOST_ROWS = 12
# Fewer points read better one by one, and a small run is then spared the loading of matplotlib.
FEWEST_CHARTED = 10
_LONGEST_TEXT = 4000  # characters
_MOST_LOG_LINES = 40


@dataclass(frozen=True)
class Chart:
    """A tile that holds a picture."""

    title: str
    picture: str  # a data URI
    note: str = ""  # under the picture


@dataclass(frozen=True)
class Table:
    """A tile that holds rows of text."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    number_columns: Sequence[int] = ()
    bars: Sequence[float] = ()  # for each row, its share of the whole, as a percentage


@dataclass(frozen=True)
class Log:
    """A tile that holds preformatted text."""

    title: str
    text: str


class Call(NamedTuple):
    """One row of a backtrace. A row with no number stands for several calls."""

    number: str
    function: str
    is_inlined: bool = False
    source: str = ""
    place: str = ""  # its module and offset


@dataclass(frozen=True)
class Calls:
    """A tile that holds one thread's backtrace."""

    title: str
    rows: Sequence[Call]
    cut_short: str = ""
    registers: Sequence[tuple[str, str]] = ()


class Box(NamedTuple):
    """A function in a flame graph. Its place and width are percentages of the whole."""

    left: float
    width: float
    name: str
    description: str  # shown when the pointer rests on it
    style: str  # a class of style.css


@dataclass(frozen=True)
class Flame:
    """A tile that holds a flame graph."""

    title: str
    rows: Sequence[Sequence[Box]]  # the deepest calls first
    legend: Sequence[tuple[str, str]]  # each style, and what has it
    note: str


Tile = Chart | Table | Log | Calls | Flame


def log_tail(title: str, text: str) -> Log:
    """The end of a log, which is where a failure shows."""
    whole = text.rstrip()
    last_lines = whole.split("\n")[-_MOST_LOG_LINES:]
    tail = "\n".join(last_lines)[-_LONGEST_TEXT:]
    return Log(title, tail if tail == whole else f"…\n{tail}")


def with_marks(title: str, marks: str) -> str:
    return f"{title} ({marks})" if marks else title


def as_text(value: Any) -> str:
    """Anything that JSON can hold, on one line of bounded length."""
    if isinstance(value, dict):
        pairs = [f"{key} {as_text(item)}" for key, item in value.items() if item is not None]
        text = ", ".join(pairs)
    elif isinstance(value, list | tuple):
        text = ", ".join(map(as_text, value))
    elif isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, float):
        text = f"{value:.6g}"
    else:
        text = str(value)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
