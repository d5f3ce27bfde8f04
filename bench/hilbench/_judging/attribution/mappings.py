"""The mappings that account for a change in memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from hilbench._judging.attribution.renames import renamed_files
from hilbench._judging.attribution.shares import Attribution, Part, is_most_of, net_change, rank
from hilbench._record.details import MappingUse
from hilbench._record.explanation import Caveat

# Each series of a memory scenario that lies in mappings, and how much of it one mapping holds.
HELD_BY_MAPPING: dict[str, Callable[[MappingUse], int]] = {
    "peak_rss": lambda mapping: mapping.rss,
    "rss": lambda mapping: mapping.rss,
    "pss": lambda mapping: mapping.pss,
    "anonymous": lambda mapping: mapping.anonymous,
    "file_backed": lambda mapping: mapping.rss - mapping.anonymous,
    "held": lambda mapping: mapping.anonymous,
}
_NOISE = 64 << 10  # bytes; one fault maps this much of a file, from wherever it falls
_DELETED = " (deleted)"
# With no names, and with addresses that move, these can only be compared as a whole.
_ANONYMOUS = "[anonymous]"
_TEMPORARY = "[deleted files]"


def attribute_to_mappings(
    old: Sequence[MappingUse],
    new: Sequence[MappingUse],
    series: str,
    measured: float,
    programs: tuple[str, str] | None = None,
) -> Attribution:
    """Shares out a change of `measured` bytes. All the mappings of one file count as one."""
    before, after = _by_name(old, series), _by_name(new, series)
    for was, now in renamed_files(before, after, programs).items():
        before[now] = before.pop(was)
    _merge_temporary_files(before, after)
    parts = [Part(name, "", before[name], after[name]) for name in {*before, *after}]
    moved = [part for part in parts if abs(part.new - part.old) > _NOISE]
    contributions, omitted = rank(moved, measured)

    caveats: list[Caveat] = []
    if not is_most_of(net_change(parts), measured):
        caveats.append("not_at_peak")
    elif not (contributions and is_most_of(net_change(moved), measured)):
        caveats.append("spread_out")
    return Attribution(measured, contributions, omitted, caveats)


def _by_name(mappings: Sequence[MappingUse], series: str) -> Counter[str]:
    """A file goes by its own name, since each run has another work folder."""
    held: Counter[str] = Counter()
    for mapping in mappings:
        name = PurePosixPath(mapping.name).name if mapping.name.startswith("/") else mapping.name
        held[name or _ANONYMOUS] += HELD_BY_MAPPING[series](mapping)
    return held


def _merge_temporary_files(before: Counter[str], after: Counter[str]) -> None:
    """One that has a random name in each run would seem to have gone, and to be new."""
    gone, added = (
        [name for name in own.keys() - other.keys() if name.endswith(_DELETED)]
        for own, other in ((before, after), (after, before))
    )
    if gone and added:
        before[_TEMPORARY] = sum(before.pop(name) for name in gone)
        after[_TEMPORARY] = sum(after.pop(name) for name in added)
