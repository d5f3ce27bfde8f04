"""The columns that a reader wants from a table, and the names under which a file may have them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hilbench_base.errors import UsageError
from hilbench_base.text import quote

_MOST_QUOTED = 20  # names


def column_name(written: str) -> str:
    """Names match in any case."""
    return written.strip().casefold()


def quote_names(names: Iterable[str]) -> str:
    quoted = [quote(name) for name in names if name]
    if len(quoted) > _MOST_QUOTED:
        quoted[_MOST_QUOTED:] = ["..."]
    return ", ".join(quoted)


@dataclass(frozen=True)
class Columns:
    """What is wanted of a table. All names are in lower case.

    Attributes:
        required: The columns that every row must fill.
        optional: Those that it may.
        aliases: For each column, the names that stand for it in a file that lacks its own.
        nested: The columns that may hold a JSON object or list, which is then given as JSON text.
    """

    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    nested: Sequence[str] = ()

    def missing_from(self, names: Collection[str]) -> list[str]:
        """The required columns that are not among those names, even under an alias."""
        return [column for column in self.required if not self._candidates(column, names)]

    def locate(self, names: Collection[str], where: str) -> dict[str, str]:
        """The column that each wanted name stands for, in a file that has those names.

        A file that has every required column under its own name has no aliases, so any other
        column in it stays ignored.
        """
        columns = [*self.required, *self.optional]
        if all(column in names for column in self.required):
            return {column: column for column in columns}
        located = {}
        for column in columns:
            candidates = self._candidates(column, names) or [column]
            if len(candidates) > 1:
                raise UsageError(
                    f"{where}: each of {quote_names(candidates)} could be the column '{column}'; "
                    f"rename the right one to '{column}'"
                )
            located[candidates[0]] = column
        return located

    def _candidates(self, column: str, names: Collection[str]) -> list[str]:
        if column in names:
            return [column]
        return [alias for alias in self.aliases.get(column, ()) if alias in names]
