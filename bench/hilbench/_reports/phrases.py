"""How every format words a record."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from hilbench._record import Change, Measurement
from hilbench._record.target_info import TargetInfo
from hilbench_base.units import format_apart, format_quantity

NATURES = {True: "emulated", False: "physical", None: "not known to be physical"}
EMULATED_FLAGS = {True: "true", False: "false", None: "unknown"}


def visible(text: str) -> str:
    """Spells out what XML forbids and what would hide or reorder text. Tabs, line feeds and wide spaces stay."""

    def spell(found: re.Match[str]) -> str:
        is_hidden = (
            unicodedata.category(found[0]) in ("Cc", "Cf", "Cs", "Zl", "Zp")
            or found[0] in "\ufffe\uffff"
        )
        return found[0].encode("unicode_escape").decode() if is_hidden else found[0]

    return re.sub(r"[^\t\n -~]", spell, text)


def describe_target(target: TargetInfo) -> str:
    caution = ": its times are not a board's" if target.emulated else ""
    return f"{target.name} ({NATURES[target.emulated]}{caution})"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def ordinal(number: int) -> str:
    endings = {} if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def figure_and_limit(taken: Measurement) -> tuple[str, str]:
    sign = "≥ " if taken.better == "higher" else "≤ "
    if taken.value is not None and taken.limit is not None:
        value, limit = format_apart(taken.value, taken.limit, taken.unit)
        return value, sign + limit
    figure = "not taken" if taken.value is None else format_quantity(taken.value, taken.unit)
    if taken.limit is not None:
        return figure, sign + format_quantity(taken.limit, taken.unit)
    # Only a soak fails a figure that has no limit.
    return figure, "no steady rise" if taken.verdict == "fail" else ""


def _sign(value: float) -> str:
    if value == 0:
        return ""
    return "−" if value < 0 else "+"


def signed(value: float, suffix: str) -> str:
    digits = f"{abs(value):,.0f}" if abs(value) >= 99.5 else f"{abs(value):.2g}"
    return f"{_sign(value)}{digits} {suffix}"


def margin(taken: Measurement) -> str:
    """The room left, as a share of the limit. It is negative past the limit."""
    if taken.value is None or taken.limit is None:
        return ""
    room = taken.value - taken.limit if taken.better == "higher" else taken.limit - taken.value
    if taken.unit == "ratio":
        return signed(100 * room, "pt")
    if taken.limit:
        return signed(100 * room / abs(taken.limit), "%")
    return _sign(room) + format_quantity(abs(room), taken.unit)


def change_cells(change: Change) -> tuple[str, str, str, str]:
    """Before, after, the change and its threshold."""
    if change.old is None or change.new is None:
        return "", "", "", ""
    if change.old:
        size = signed(100 * (change.new - change.old) / abs(change.old), "%")
    else:
        size = "from 0" if change.new else ""
    return (
        *format_apart(change.old, change.new, change.unit),
        size,
        format_quantity(change.threshold, "ratio"),
    )


def plain_number(value: float | None) -> str:
    """With no exponent, which LAVA and some spreadsheets misread."""
    return "" if value is None else f"{Decimal(repr(value)):f}"


def told_apart(names: Iterable[str]) -> list[str]:
    """Numbers the second and later uses of a name."""
    uses: Counter[str] = Counter()
    unique: dict[str, None] = {}
    for name in names:
        candidate = name
        while candidate in unique:
            uses[name] += 1
            candidate = f"{name}-{uses[name] + 1}"
        unique[candidate] = None
    return list(unique)
