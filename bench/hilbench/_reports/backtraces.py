"""The backtraces of a scenario's crash or hang, as every format arranges them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hilbench._record.backtrace import Backtrace, Thread
from hilbench._record.details import Details
from hilbench._reports.phrases import counted, visible

_MOST_GROUPS = 16
_MOST_NAMED = 4  # threads of one group
_LONGEST_CYCLE = 4  # frames of a recursion that are shown once


class ThreadGroup(NamedTuple):
    """Threads that are at the same place, as those of a pool are."""

    title: str
    thread: Thread  # the first of them


class Row(NamedTuple):
    """A line of a backtrace: a frame, or else the remark that stands for several."""

    number: int | None  # its index among the frames
    remark: str = ""


def _names(threads: Sequence[Thread]) -> str:
    names = [f"{thread.name} ({thread.thread_id})" for thread in threads[:_MOST_NAMED]]
    if rest := threads[_MOST_NAMED:]:
        names.append(f"and {len(rest):,} more")
    return f"{'Threads' if len(threads) > 1 else 'Thread'} {', '.join(names)}"


def hang_groups(threads: Sequence[Thread]) -> list[ThreadGroup]:
    alike: dict[tuple[object, ...], list[Thread]] = {}
    for thread in threads:
        alike.setdefault((thread.process_id, thread.doing, thread.backtrace), []).append(thread)
    has_children = len({thread.process_id for thread in threads}) > 1
    groups = []
    for members in alike.values():
        first = members[0]
        process = f" of process {first.process_id}" if has_children else ""
        doing = f": {first.doing}" if first.doing else ""
        groups.append(ThreadGroup(f"{_names(members)}{process}{doing}", first))
    return groups


def thread_groups(details: Details) -> list[ThreadGroup]:
    """The first crash's thread, and then those of a hang."""
    groups = hang_groups(details.hang)
    if details.crash and (thread := details.crash.thread):
        groups.insert(0, ThreadGroup(f"{_names([thread])}: {details.crash.signal}", thread))
    return groups


def _repeats(backtrace: Backtrace, start: int, length: int) -> int:
    """How many more times the `length` frames at `start` follow themselves."""
    frames = backtrace.frames
    count, following = 0, start + length
    while frames[following : following + length] == frames[start : start + length]:
        count, following = count + 1, following + length
    return count


def rows(backtrace: Backtrace) -> Iterator[Row]:
    """Each frame, except that a recursion is shown once."""
    number = 0
    while number < len(backtrace.frames):
        cycles = ((n, _repeats(backtrace, number, n)) for n in range(1, _LONGEST_CYCLE + 1))
        length, repeats = next((cycle for cycle in cycles if cycle[1] > 1), (1, 0))
        yield from (Row(number + index) for index in range(length))
        if repeats:
            what = "that call" if length == 1 else f"those {length} calls"
            yield Row(None, f"{what}, {repeats} more times")
        number += length * (repeats + 1)


def _frame_lines(backtrace: Backtrace, most_frames: int) -> Iterator[str]:
    for shown, row in enumerate(rows(backtrace)):
        if row.number is None:
            yield f"    ... {row.remark}"
        elif shown < most_frames:
            yield f"#{row.number:<2} {backtrace.frames[row.number]}"
        else:
            yield f"    ... and {counted(len(backtrace.frames) - row.number, 'more frame')}"
            break
    if backtrace.cut_short:
        yield f"The backtrace ends early: {backtrace.cut_short}."


def symbol_notes(groups: Sequence[ThreadGroup]) -> list[str]:
    """Why frames lack names or lines. Each is said once."""
    return list(dict.fromkeys(note for group in groups for note in group.thread.backtrace.notes))


def backtrace_lines(details: Details, most_frames: int = 64) -> list[str]:
    """Plain text, with no control character. It is empty if the scenario has no backtrace."""
    groups = thread_groups(details)
    lines = []
    for group in groups[:_MOST_GROUPS]:
        lines.append(_visible_line(group.title))
        frame_lines = _frame_lines(group.thread.backtrace, most_frames)
        lines += [f"  {_visible_line(line)}" for line in frame_lines]
    if rest := groups[_MOST_GROUPS:]:
        lines.append(f"... and threads at {counted(len(rest), 'more place')}")
    return lines + [_visible_line(note) for note in symbol_notes(groups)]


def _visible_line(text: str) -> str:
    return visible(text).replace("\n", " ").replace("\t", " ")
