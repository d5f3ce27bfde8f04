"""Recognises a function or a file in another build, where its name may differ."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

Item = TypeVar("Item")

# GCC and LLVM give the copies and the pieces of a function suffixes such as these.
_CLONE = r"\.(?:constprop|isra|part|cold|clone|lto_priv|localalias|llvm|__uniq|specialized|\d+)"
_DECORATION = re.compile(
    rf"{_CLONE}(?=\.|@|$)"
    r"| \[clone \.[\w.]+\]| \(\.[\w.]+\)$"  # the same, as demanglers print them
    r"|::h[0-9a-f]{16}(?=\.|$)"  # Rust's hash
    r"|@@?[A-Z][A-Z0-9_]*_[\d.]+$"  # a symbol's version
)
_ADDRESS = re.compile(r"(?:.*\+)?0x[0-9a-f]+")
# A version, a commit or a process id, with what sets it off.
_VERSION = re.compile(r"[-_.+]g?(?=[a-f]*\d)[0-9a-f]{7,40}\b|[-_.+]?v?\d+")


def source_name(symbol: str) -> str:
    """The function's name without what the compiler added to it."""
    return _DECORATION.sub("", symbol) or symbol


def is_unnamed(symbol: str) -> bool:
    """Whether it only stands for code with no symbol. An offset moves from build to build."""
    return symbol in ("", "[unknown]") or bool(_ADDRESS.fullmatch(symbol))


def without_version(file_name: str) -> str:
    """libc-2.31.so and libc.so.6 both give libc.so."""
    return _VERSION.sub("", file_name)


def renamed_files(
    old: Collection[str], new: Collection[str], programs: tuple[str, str] | None
) -> dict[str, str]:
    """The new name of each old one that is gone, where there is just one candidate.

    `programs` has the name of the subject's own file in each run.
    """
    gone, added = set(old) - set(new), set(new) - set(old)
    renames = {}
    if programs and programs[0] in gone and programs[1] in added:
        renames[programs[0]] = programs[1]
    return renames | match_singly(
        gone - renames.keys(), added - {*renames.values()}, without_version
    )


def match_singly(
    old: Iterable[Item], new: Iterable[Item], key: Callable[[Item], str]
) -> dict[Item, Item]:
    """Pairs an old item with a new one if they alone have their key."""
    groups: dict[str, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((old, new)):
        for item in items:
            groups[key(item)][side].append(item)
    return {was[0]: now[0] for was, now in groups.values() if len(was) == len(now) == 1}
