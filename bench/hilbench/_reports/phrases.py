"""The phrases and the forms of numbers that every format shares."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from hilbench._record import Change, Measurement
from hilbench._record.target_info import TargetInfo
from hilbench_base.units import format_apart, format_quantity

# Both are keyed by `TargetInfo.emulated`.
_NATURES = {True: "emulated", False: "physical", None: "not known to be physical"}
EMULATED_FLAGS = {True: "true", False: "false", None: "unknown"}

# Unicode's controls, format characters, surrogates, and line and paragraph separators.
_HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
_NONCHARACTERS = "\ufffe\uffff"
_ROUNDS_TO_THREE_DIGITS = 99.5
_BAND_DIGITS = 3


class ChangeCells(NamedTuple):
    """A change from a baseline, as the cells of a table."""

    before: str = ""
    after: str = ""
    difference: str = ""
    threshold: str = ""


def visible(text: str) -> str:
    """Spells out what XML forbids and what would hide or reorder text.

    Tabs, line feeds and wide spaces stay.
    """

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        if unicodedata.category(character) in _HIDDEN_CATEGORIES or character in _NONCHARACTERS:
            return character.encode("unicode_escape").decode()
        return character

    return re.sub(r"[^\t\n -~]", spell, text)


def join_nonempty(separator: str, *parts: str | None) -> str:
    return separator.join(part for part in parts if part)


def one_line(text: str) -> str:
    return " ".join(text.split())


def nature_of(target: TargetInfo) -> str:
    return "simulated" if target.clock == "simulated" else _NATURES[target.emulated]


def describe_target(target: TargetInfo) -> str:
    caution = ""
    if target.clock == "simulated":
        caution = ": its times are predictions, and no board was used"
    elif target.emulated:
        caution = ": its times are not a board's"
    return f"{target.name} ({nature_of(target)}{caution})"


def with_simulated(name: str, target: TargetInfo) -> str:
    """For a name that stands alone. A user may well name a simulated target after its board."""
    return f"{name} (simulated)" if target.clock == "simulated" else name


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def ordinal(number: int) -> str:
    if 11 <= number % 100 <= 13:
        return f"{number}th"
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def _with_unit(number: str, figure: Measurement | Change) -> str:
    """A self-reported count may have a unit of its own."""
    return visible(figure.self_reported.with_unit(number)) if figure.self_reported else number


def figure_and_limit(measurement: Measurement) -> tuple[str, str]:
    value, limit, unit = measurement.value, measurement.limit, measurement.unit
    sign = "≥ " if measurement.better == "higher" else "≤ "
    if value is not None and limit is not None:
        figure, bound = format_apart(value, limit, unit)
        return _with_unit(figure, measurement), sign + _with_unit(bound, measurement)
    figure = "not taken" if value is None else _with_unit(format_quantity(value, unit), measurement)
    if limit is not None:
        return figure, sign + _with_unit(format_quantity(limit, unit), measurement)
    if measurement.verdict == "fail":  # only a soak fails a figure that has no limit
        return figure, "no steady rise"
    return figure, ""


def describe_interval(measurement: Measurement) -> str:
    ends = measurement.interval or ()
    return " to ".join(format_quantity(end, measurement.unit) for end in ends)


def describe_band(measurement: Measurement) -> str:
    """To three digits, unless an end would then seem to be at the limit."""
    unit, limit = measurement.unit, measurement.limit
    ends = []
    for end in measurement.band or ():
        text = format_quantity(end, unit, _BAND_DIGITS)
        if limit is not None and text == format_quantity(limit, unit, _BAND_DIGITS):
            text, _ = format_apart(end, limit, unit)
        ends.append(text)
    if len({end.partition(" ")[2] for end in ends}) == 1:  # one unit is said once
        ends[0] = ends[0].partition(" ")[0]
    return " to ".join(ends)


def _sign(value: float) -> str:
    if value == 0:
        return ""
    return "−" if value < 0 else "+"


def _signed(value: float, suffix: str) -> str:
    """To two significant digits, or whole where that would need an exponent."""
    size = abs(value)
    digits = f"{size:,.0f}" if size >= _ROUNDS_TO_THREE_DIGITS else f"{size:.2g}"
    return f"{_sign(value)}{digits} {suffix}"


def margin(measurement: Measurement) -> str:
    """The room left, as a share of the limit. It is negative past the limit.

    A simulated figure has no more room, and is no further past, than the nearer end of its band.
    """
    value, limit = measurement.value, measurement.limit
    if value is None or limit is None:
        return ""
    if measurement.band:
        low, high = measurement.band
        value = min(max(limit, low), high)
    room = value - limit if measurement.better == "higher" else limit - value
    if measurement.unit == "ratio":
        return _signed(100 * room, "pt")
    if limit:
        return _signed(100 * room / abs(limit), "%")
    return _sign(room) + format_quantity(abs(room), measurement.unit)


def change_cells(change: Change) -> ChangeCells:
    if change.old is None or change.new is None:
        return ChangeCells()
    if change.old:
        difference = _signed(100 * (change.new - change.old) / abs(change.old), "%")
    else:
        difference = "from 0" if change.new else ""
    numbers = format_apart(change.old, change.new, change.unit)
    before, after = (_with_unit(number, change) for number in numbers)
    return ChangeCells(before, after, difference, format_quantity(change.threshold, "ratio"))


def plain_number(value: float | None) -> str:
    """With no exponent, which LAVA and some spreadsheets misread."""
    return "" if value is None else f"{Decimal(repr(value)):f}"


def unique_names(names: Iterable[str], separator: str = "-") -> list[str]:
    """The names, with a number added to the second and later uses of each."""
    repeats: Counter[str] = Counter()
    unique: dict[str, None] = {}  # an ordered set
    for name in names:
        candidate = name
        while candidate in unique:
            repeats[name] += 1
            candidate = f"{name}{separator}{repeats[name] + 1}"
        unique[candidate] = None
    return list(unique)
