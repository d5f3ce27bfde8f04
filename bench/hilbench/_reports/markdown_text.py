"""Writes Markdown in which users' text stays text, and which fits a comment on a pull request."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from textwrap import wrap
from typing import NamedTuple

from hilbench._reports.phrases import one_line, visible

LARGEST = 65_000  # bytes; GitHub takes 65,536 characters, and a workflow may add a line
_LONGEST_TEXT = 2000  # characters
_NEEDS_ESCAPE = re.compile(
    r"[\\`*\[\]|~#!$]"  # markup, or a formula
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore, except within a word
    r"|:(?=\S)|(?<=www)\."  # a link
    r"|^[-+=](?=[-= ]|$)",  # a list or a rule
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# A forge finds these once the escapes are gone, so each is split by a comment.
_SPLIT_AFTER = re.compile(
    r"@|#(?=\w)|\bGH-(?=\d)|!(?=\d)"  # a mention, an issue or a merge request
    r"|:(?!\d\d[\\+-])(?=[\w+\\-]+:)",  # an emoji, and not a time of day
    re.IGNORECASE,
)
_COMMIT = re.compile(r"\b[0-9a-f]{7,40}\b", re.IGNORECASE)
_NO_COMMIT = 6  # digits
_SPLIT = "<!---->"
_CUT = "\n\n*{:,} more left out.*"
_ENDING = "*This summary is cut to fit a comment. The HTML report has all of it.*"


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def escape(text: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(r"\\\g<0>", _shortened(one_line(visible(text))))
    escaped = html.escape(_LIST_NUMBER.sub(r"\1\\\2", escaped), quote=False)
    escaped = _COMMIT.sub(lambda commit: _SPLIT.join(wrap(commit[0], _NO_COMMIT)), escaped)
    return _SPLIT_AFTER.sub(rf"\g<0>{_SPLIT}", escaped)


def _backticks_around(text: str, fewest: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest + 1, fewest)


def code(text: str, *, in_table: bool = False) -> str:
    """A code span, in which a forge makes nothing of a name such as std::thread::join."""
    line = _shortened(one_line(visible(text)))
    if not line or (in_table and "\\|" in line):  # renderers differ on where that cell would end
        return escape(text)
    ticks = _backticks_around(line, 1)
    space = " " if "`" in line else ""
    return ticks + space + (line.replace("|", "\\|") if in_table else line) + space + ticks


class Rank(IntEnum):
    """What is kept first if there is not room for everything."""

    VERDICT = 0
    PROBLEM = 1
    CAUSE = 2
    REST = 3


class Line(NamedTuple):
    """One line of Markdown, which may be left out."""

    text: str
    rank: Rank


@dataclass(frozen=True)
class Block:
    """A paragraph, a list or a table. Its head and tail are written only if one of its lines is."""

    lines: Sequence[Line]
    head: str = ""
    tail: str = ""

    def folded(self, summary: str) -> "Block":
        """Shown on a click. `summary` is our own text."""
        head = f"<details><summary>{summary}</summary>\n\n{self.head}"
        return Block(self.lines, head, f"{self.tail}\n\n</details>")


def paragraph(text: str, rank: Rank) -> Block:
    return Block([Line(text, rank)] if text else [])


def row(cells: Iterable[str], rank: Rank) -> Line:
    return Line(f"| {' | '.join(cells)} |", rank)


def table(headings: Sequence[str], rows: Iterable[Line], title: str = "", note: str = "") -> Block:
    head = "".join(f"| {' | '.join(cells)} |\n" for cells in (headings, ["---"] * len(headings)))
    return Block(list(rows), f"{title}\n\n{head}" if title else head, f"\n\n{note}" if note else "")


def fenced(title: str, lines: Sequence[str], rank: Rank) -> Block:
    """Preformatted text, in a fence that is longer than any run of backticks in it."""
    shown = [_shortened(visible(line).replace("\n", " ")) for line in lines]
    fence = _backticks_around("\n".join(shown), 3)
    return Block([Line(line, rank) for line in shown], f"{title}\n\n{fence}text\n", f"\n{fence}")


def _size(text: str) -> int:
    return len(text.encode())


def _join(blocks: Sequence[Block], kept: Sequence[Iterable[int]]) -> str:
    texts = []
    for block, indices in zip(blocks, kept, strict=True):
        if lines := [block.lines[index].text for index in sorted(indices)]:
            lacking = len(block.lines) - len(lines)
            cut = _CUT.format(lacking) if lacking else ""
            texts.append(block.head + "\n".join(lines) + block.tail + cut)
    return "\n\n".join(texts) + "\n"


def fit(blocks: Sequence[Block]) -> str:
    """The document. If it is too long, lines are kept by rank, and a line of each block in turn."""
    whole = _join(blocks, [range(len(block.lines)) for block in blocks])
    if _size(whole) <= LARGEST:
        return whole
    queue = []
    for number, block in enumerate(blocks):
        turns: Counter[Rank] = Counter()
        for index, line in enumerate(block.lines):
            turns[line.rank] += 1
            queue.append((line.rank, turns[line.rank], number, index))
    kept: list[list[int]] = [[] for _ in blocks]
    room = LARGEST - _size(f"\n{_ENDING}\n")
    for _, _, number, index in sorted(queue):
        block = blocks[number]
        room -= _size(f"{block.lines[index].text}\n")
        if not kept[number]:
            room -= _size(f"{block.head}{block.tail}{_CUT.format(len(block.lines))}\n")
        if room < 0:
            break
        kept[number].append(index)
    return f"{_join(blocks, kept)}\n{_ENDING}\n"
