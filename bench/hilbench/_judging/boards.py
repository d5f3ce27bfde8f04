"""Which runs were made on one board. A name alone cannot tell: two labs may use the same."""

import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from hilbench._record import Record
from hilbench._record.target_info import TargetInfo

# A new kernel may leave a little more or less of the same RAM.
_RAM_FACTOR = 1.25


class BoardRun(NamedTuple):
    """What one run says of the board that it was made on, and when."""

    target: TargetInfo
    serial_number: str
    started: datetime


def parse_time(iso_time: str) -> datetime | None:
    """In UTC, which a time with no zone is taken to be. None if it is no time."""
    with contextlib.suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(iso_time)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def board_run(record: Record) -> BoardRun:
    started = parse_time(record.started) or datetime.min.replace(tzinfo=UTC)
    return BoardRun(record.target, record.report.serial_number, started)


def _identity(run: BoardRun) -> dict[str, object]:
    """What is known of the board. An old record, or a run that never reached it, knows less."""
    target, profile = run.target, run.target.simulation
    facts = {
        "name": target.name,
        "serial_number": run.serial_number,
        "clock": target.clock,
        "emulated": target.emulated,
        "arch": target.arch,
        "model": target.model,
        "cpu": target.cpu,
        "cores": target.cores,
        "ram": target.ram,
        "profile": profile and {key: figure.value for key, figure in profile.figures.items()},
    }
    return {key: value for key, value in facts.items() if value not in (None, "")}


def _agree(key: str, first: object, second: object) -> bool:
    if key == "ram" and isinstance(first, int) and isinstance(second, int):
        return max(first, second) <= _RAM_FACTOR * min(first, second)
    return first == second


class _Board(NamedTuple):
    """The runs that have been put together so far, and all that they know."""

    identity: dict[str, object]
    runs: list[int]

    def admits(self, identity: dict[str, object]) -> bool:
        known = self.identity
        return all(_agree(key, known[key], identity[key]) for key in identity if key in known)


def group_by_board(runs: Sequence[BoardRun]) -> list[list[int]]:
    """The indices of each board's runs, oldest first. The boards are in order of first mention.

    Runs are of one board unless something that both know of it differs. A run that fits several
    boards goes to the one that was used nearest in time.
    """
    identities = [_identity(run) for run in runs]
    boards: list[_Board] = []
    # Those that know most come first, so that no run which knows little can join two boards.
    for index in sorted(range(len(runs)), key=lambda index: -len(identities[index])):
        fitting = [board for board in boards if board.admits(identities[index])]
        if not fitting:
            boards.append(_Board(identities[index], [index]))
            continue
        board = fitting[0] if len(fitting) == 1 else _nearest(fitting, runs, runs[index].started)
        board.runs.append(index)
        for key, value in identities[index].items():
            board.identity.setdefault(key, value)
    groups = sorted(sorted(board.runs) for board in boards)
    return [sorted(group, key=lambda index: runs[index].started) for group in groups]


def _nearest(boards: Sequence[_Board], runs: Sequence[BoardRun], time: datetime) -> _Board:
    return min(boards, key=lambda board: min(abs(runs[each].started - time) for each in board.runs))
