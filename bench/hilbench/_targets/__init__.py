"""Targets, by name."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from hilbench._targets.base import Target
from hilbench._targets.board import BoardTarget
from hilbench._targets.lab import BoardSettings, load_lab
from hilbench._targets.local import LocalTarget
from hilbench._targets.qemu import QemuTarget
from hilbench._transports.machine import SHIPPED
from hilbench._transports.ssh import parse_address
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError

BUILT_IN: dict[str, Callable[[str], Target]] = {
    "local": lambda name: LocalTarget(),
    "qemu-a7": lambda name: QemuTarget(name, "cortex-a7"),
    "qemu-a7-novfp": lambda name: QemuTarget(name, "cortex-a7,vfp=off,neon=off"),
    "qemu-a7-exact": lambda name: QemuTarget(name, "cortex-a7", exact=True),
    "qemu-a7-novfp-exact": lambda name: QemuTarget(name, "cortex-a7,vfp=off,neon=off", exact=True),
    "qemu-a53": lambda name: QemuTarget(name, "cortex-a53", arch="aarch64"),
    **dict.fromkeys(
        SHIPPED,
        lambda name: BoardTarget(name, BoardSettings.model_validate({"qemu": {"machine": name}})),
    ),
}
_PASSWORD_VARIABLE = "HILBENCH_SSH_PASSWORD"


def lab_boards(lab: Path | None) -> dict[str, BoardSettings]:
    """Those of the file given, or else of $HILBENCH_LAB, or else of lab.yaml if there is one."""
    given = lab or os.environ.get("HILBENCH_LAB")
    path = Path(given or "lab.yaml")
    return load_lab(path, BUILT_IN) if given or path.exists() else {}


def _is_url(name: str) -> bool:
    return name.lower().startswith("ssh://")


def _from_url(url: str) -> Target:
    try:
        ssh = parse_address(url)
    except ValueError as error:
        raise UsageError(f"--target: {error}") from None
    if _PASSWORD_VARIABLE in os.environ:
        ssh["password_env"] = _PASSWORD_VARIABLE
    return BoardTarget(url, BoardSettings.model_validate({"ssh": ssh}))


def find_targets(names: Sequence[str], lab: Path | None = None) -> list[Target]:
    """A tag stands for every board that has it, and tags joined by `+` for those that have them all."""
    needs_lab = lab or not all(name in BUILT_IN or _is_url(name) for name in names)
    boards = lab_boards(lab) if needs_lab else {}
    found: dict[str, Target] = {}
    for name in names:
        if name in BUILT_IN or _is_url(name):
            found[name] = _from_url(name) if _is_url(name) else BUILT_IN[name](name)
            continue
        meant = [
            each
            for each, board in boards.items()
            if each == name or set(name.split("+")) <= set(board.tags)
        ]
        if not meant:
            if "@" in name:
                raise UsageError(
                    "unknown target; to reach a board by its address, write ssh://USER@HOST"
                )
            known = {*BUILT_IN, *boards, *(tag for board in boards.values() for tag in board.tags)}
            if unknown := [part for part in name.split("+") if part not in known]:
                raise UsageError(f"unknown target {unknown[0]!r}; {suggest(unknown[0], known)}")
            raise UsageError(f"no board has all the tags of {name!r}")
        found |= {each: BoardTarget(each, boards[each]) for each in meant}
    return list(found.values())


def find_target(name: str, lab: Path | None = None) -> Target:
    first, *others = find_targets([name], lab)
    if others:
        raise UsageError(
            f"{name!r} is a tag of {', '.join(each.name for each in (first, *others))}; name one"
        )
    return first
