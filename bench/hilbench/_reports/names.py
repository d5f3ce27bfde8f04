"""Names that tell the boards of a report apart, and the runs of one board."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbench._judging.boards import BoardRun, board_run, group_by_board
from hilbench._record import Record
from hilbench._reports.conditions import describe_ram
from hilbench._reports.phrases import counted, nature_of

# What may tell two boards of one name apart. The first that does is added to their names.
_DISTINCTIONS: list[Callable[[BoardRun], str]] = [
    lambda run: run.serial_number,
    lambda run: run.target.model,
    lambda run: run.target.cpu,
    lambda run: run.target.arch or "",
    lambda run: counted(run.target.cores, "core") if run.target.cores else "",
    lambda run: describe_ram(run.target),
    lambda run: f"{run.target.clock} clock",
    lambda run: nature_of(run.target),
]


class Board(NamedTuple):
    """One board or guest, among several runs."""

    name: str  # its target's, with what sets it apart if another board has that name too
    runs: list[int]  # their indices, oldest first


def find_boards(runs: Sequence[BoardRun]) -> list[Board]:
    groups = group_by_board(runs)
    boards = []
    for group in groups:
        name = runs[group[0]].target.name
        namesakes = [other for other in groups if runs[other[0]].target.name == name]
        if len(namesakes) > 1:
            name += f" [{_distinctions(runs, namesakes)[namesakes.index(group)]}]"
        boards.append(Board(name, group))
    return boards


def _distinctions(runs: Sequence[BoardRun], groups: Sequence[list[int]]) -> list[str]:
    for describe in _DISTINCTIONS:
        texts = [max(describe(runs[index]) for index in group) for group in groups]
        if all(texts) and len(set(texts)) == len(texts):
            return texts
    return [f"board {number} of {len(groups)}" for number in range(1, len(groups) + 1)]


def boards_of(records: Sequence[Record]) -> list[Board]:
    return find_boards([board_run(record) for record in records])


def board_names(records: Sequence[Record]) -> list[str]:
    """That of each record's board."""
    names = {index: board.name for board in boards_of(records) for index in board.runs}
    return [names[index] for index in range(len(records))]


def run_names(records: Sequence[Record]) -> list[str]:
    """Each record's board, and which of its runs this is, in order of time, if it has several."""
    names = {}
    for name, runs in boards_of(records):
        for number, index in enumerate(runs, 1):
            names[index] = f"{name}, run {number} of {len(runs)}" if len(runs) > 1 else name
    return [names[index] for index in range(len(records))]


def renamed(records: Sequence[Record], names: Sequence[str]) -> list[Record]:
    """Copies whose targets have those names."""
    return [
        record.model_copy(update={"target": record.target.model_copy(update={"name": name})})
        for record, name in zip(records, names, strict=True)
    ]
