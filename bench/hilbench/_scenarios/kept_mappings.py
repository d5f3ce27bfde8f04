"""Fits a subject's mappings in the record, without losing any of their memory from the sum."""

from collections.abc import Iterable, Sequence

from hilbench._record.details import MappingUse

_MOST_SINGLE = 200
_MOST_SUMS = 200
_OTHERS = "[other mappings]"


def _largest_first(mappings: Iterable[MappingUse]) -> list[MappingUse]:
    return sorted(mappings, key=lambda mapping: -mapping.rss)


def _summed(name: str, access: str, mappings: Sequence[MappingUse]) -> MappingUse:
    return MappingUse(
        name=name,
        access=access,
        size=sum(mapping.size for mapping in mappings),
        rss=sum(mapping.rss for mapping in mappings),
        pss=sum(mapping.pss for mapping in mappings),
        anonymous=sum(mapping.anonymous for mapping in mappings),
    )


def keep_mappings(mappings: Iterable[MappingUse]) -> list[MappingUse]:
    """The largest as they are, then the rest summed by name and access, then all that is left.

    A leak of many small mappings would otherwise not show in a comparison.
    """
    ordered = _largest_first(mappings)
    alike: dict[tuple[str, str], list[MappingUse]] = {}
    for mapping in ordered[_MOST_SINGLE:]:
        alike.setdefault((mapping.name, mapping.access), []).append(mapping)
    sums = _largest_first(_summed(*key, members) for key, members in alike.items())
    kept = ordered[:_MOST_SINGLE] + sums[:_MOST_SUMS]
    if rest := sums[_MOST_SUMS:]:
        kept.append(_summed(_OTHERS, "", rest))
    return kept
