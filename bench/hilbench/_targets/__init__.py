"""Targets, by name: built-in ones, URLs, and the boards and tags of the lab file."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pydantic

from hilbench._targets.base import Target
from hilbench._targets.board import BoardTarget
from hilbench._targets.lab import BoardSettings, load_lab
from hilbench._targets.local import LocalTarget
from hilbench._targets.qemu import QemuTarget
from hilbench._targets.simulated.shipped import BOARDS
from hilbench._targets.simulated.target import SimulatedTarget
from hilbench._transports import transports
from hilbench_base.architectures import ARCHITECTURES, GUESTS, Arch
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError


def _target_of(name: str, settings: BoardSettings) -> Target:
    if settings.simulate:
        return SimulatedTarget(name, settings.simulate)
    if own_guest := settings.transport.own_guest():
        arch, guest = own_guest
        return QemuTarget(arch, guest._replace(name=name))
    return BoardTarget(name, settings)


def _board(name: str, key: str, section: Any) -> Target:
    """A board with no settings but one section."""
    return _target_of(name, BoardSettings.model_validate({key: section}))


def _built_in_targets() -> dict[str, Callable[[], Target]]:
    factories: dict[str, Callable[[], Target]] = {LocalTarget.name: LocalTarget}
    for name, (arch, guest) in GUESTS.items():
        factories[name] = partial(QemuTarget, arch, guest)
    for name, profile in BOARDS.items():
        factories[name] = partial(_board, name, "simulate", profile)
    for transport, settings_class in transports().items():
        for name, section in settings_class.built_in_targets.items():
            factories[name] = partial(_board, name, transport, section)
    return factories


BUILT_IN = _built_in_targets()
# A lab file may take the name of a simulated board, as when it has calibrated one of its own.
_RESERVED = BUILT_IN.keys() - BOARDS.keys()


def lab_boards(lab: Path | None) -> dict[str, BoardSettings]:
    """The boards of the file given, or else of $HILBENCH_LAB, or else of lab.yaml if it exists."""
    given = lab or os.environ.get("HILBENCH_LAB")
    path = Path(given or "lab.yaml")
    return load_lab(path, _RESERVED) if given or path.exists() else {}


def find_targets(names: Sequence[str], lab: Path | None = None) -> list[Target]:
    """The targets that the names stand for, each once.

    A tag stands for every board that has it, and tags joined by `+` for those that have them all.
    Any of them may end in the architecture for its subjects, as `qemu-a53/armv7` does.
    """
    choices = [_split_arch(name) for name in names]
    needs_lab = any(name not in _RESERVED and not _transport_of_url(name) for name, _ in choices)
    boards = lab_boards(lab) if lab or needs_lab else {}
    targets: dict[str, Target] = {}
    for name, arch in choices:
        for target in _targets_named(name, boards):
            if arch:
                target.name, target.chosen_arch = f"{target.name}/{arch}", arch
            targets[target.name] = target
    return list(targets.values())


def _split_arch(name: str) -> tuple[str, Arch | None]:
    rest, slash, last = name.rpartition("/")
    for arch in ARCHITECTURES:
        if slash and last.lower() == arch:
            return rest, arch
    if slash and re.fullmatch(r"[\w .+-]+", rest):  # and so no URL, which may hold a password
        raise UsageError(f"unknown architecture in {name!r}; {suggest(last, ARCHITECTURES)}")
    return name, None


def _targets_named(name: str, boards: dict[str, BoardSettings]) -> list[Target]:
    if name in BUILT_IN and not _is_in_lab(name, boards):
        return [BUILT_IN[name]()]
    if transport := _transport_of_url(name):
        return [_board_at_url(name, transport)]
    return [_target_of(board, boards[board]) for board in _matching_boards(name, boards)]


def find_target(name: str, lab: Path | None = None) -> Target:
    targets = find_targets([name], lab)
    if len(targets) > 1:
        names = ", ".join(target.name for target in targets)
        raise UsageError(f"{name!r} is a tag of {names}; name one")
    return targets[0]


def _is_in_lab(name: str, boards: dict[str, BoardSettings]) -> bool:
    return name in boards or any(name in board.tags for board in boards.values())


def _transport_of_url(name: str) -> str | None:
    for transport, settings_class in transports().items():
        if settings_class.takes_url(name):
            return transport
    return None


def _board_at_url(url: str, transport: str) -> Target:
    """No message repeats the URL, since it may hold a password."""
    try:
        return _board(url, transport, transports()[transport].parse_url(url))
    except pydantic.ValidationError as invalid:
        first = invalid.errors()[0]
        cause = first.get("ctx", {}).get("error", first["msg"])
        raise UsageError(f"--target: {first['loc'][-1]}: {cause}") from None
    except ValueError as error:
        raise UsageError(f"--target: {error}") from None


def _matching_boards(selector: str, boards: dict[str, BoardSettings]) -> list[str]:
    """The names of the boards that a name or tags select. It is a usage error to select none."""
    tags = selector.split("+")
    matching = [
        name for name, board in boards.items() if name == selector or set(tags) <= set(board.tags)
    ]
    if matching:
        return matching
    if "@" in selector:
        raise UsageError("unknown target; to reach a board by its address, write ssh://USER@HOST")
    known = {*BUILT_IN, *boards}
    for board in boards.values():
        known.update(board.tags)
    for tag in tags:
        if tag not in known:
            raise UsageError(f"unknown target {tag!r}; {suggest(tag, known)}")
    raise UsageError(f"no board has all the tags of {selector!r}")
