"""A profile, as a table of functions and a flame graph. Its boxes are text, in the PDF too."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hilbench._record.profile import Function, Profile, Stack
from hilbench._record.target_info import TargetInfo
from hilbench._reports.basis import emulation_of_times
from hilbench._reports.page.tiles import MOST_ROWS, Box, Flame, Table, with_marks
from hilbench._reports.phrases import join_nonempty
from hilbench_base.units import format_quantity

_NARROWEST = 0.003  # of the whole; a narrower box would be a hairline
_NARROWEST_NAMED = 0.025
_MOST_LEVELS = 40  # as many as fit a printed page
_COLOURED_MODULES = 4
_LONGEST_NAME = 200  # characters


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"


def _functions(profile: Profile, marks: str) -> Table:
    whole, totals = profile.seconds, profile.total_seconds()
    busiest = list(profile.own_seconds().items())[:MOST_ROWS]
    rows = [
        (
            _short(function.name),
            function.module,
            format_quantity(own, "s"),
            f"{own / whole:.1%}",
            f"{totals[function] / whole:.1%}",
        )
        for function, own in busiest
    ]
    return Table(
        with_marks(f"CPU time by function, for one {profile.per}", marks),
        ("Function", "In", "Itself", "Of all", "With callees"),
        rows,
        number_columns=(2, 3, 4),
        bars=[round(100 * own / whole, 1) for _, own in busiest],
    )


class _Layout:
    """Sets each function's box on its caller's, in order of name."""

    def __init__(self, profile: Profile) -> None:
        self._functions = profile.functions
        self._whole = profile.seconds
        by_module: dict[str, float] = defaultdict(float)
        for function, seconds in profile.total_seconds().items():
            by_module[function.module] = max(by_module[function.module], seconds)
        modules = [module for module in by_module if module][:_COLOURED_MODULES]
        self._styles = {module: f"in-module-{index}" for index, module in enumerate(modules)}
        self.legend: dict[str, str] = {}
        self.levels: list[list[Box]] = []
        self.is_cut = False
        self._place(profile.stacks, depth=0, left=0)

    def _place(self, stacks: Sequence[Stack], depth: int, left: float) -> None:
        callees: dict[Function, list[Stack]] = defaultdict(list)
        for stack in stacks:
            if len(stack.calls) > depth:
                callees[self._functions[stack.calls[depth]]].append(stack)
        for function, through in sorted(callees.items()):
            share = sum(stack.seconds for stack in through) / self._whole
            if share >= _NARROWEST and depth == _MOST_LEVELS:
                self.is_cut = True
            elif share >= _NARROWEST:
                if depth == len(self.levels):
                    self.levels.append([])
                self.levels[depth].append(self._box(function, depth, left, share))
                self._place(through, depth + 1, left)
            left += share

    def _box(self, function: Function, depth: int, left: float, share: float) -> Box:
        style, meaning = self._style(function, depth)
        self.legend[style] = meaning
        name = _short(function.name)
        time = format_quantity(share * self._whole, "s")
        description = f"{join_nonempty(', in ', name, function.module)}: {time}, {share:.1%}"
        shown = name if share >= _NARROWEST_NAMED else ""
        return Box(round(100 * left, 2), round(100 * share, 2), shown, description, style)

    def _style(self, function: Function, depth: int) -> tuple[str, str]:
        if depth == 0:
            return "in-process", "process"
        if function.name == "[kernel]":
            return "in-kernel", "kernel"
        if function.module in self._styles:
            return self._styles[function.module], function.module
        return "in-other", "other"


def _flame_graph(profile: Profile, marks: str) -> Flame:
    layout = _Layout(profile)
    note = join_nonempty(
        " ",
        "Each function stands on its caller, and its width is its share of"
        f" {format_quantity(profile.seconds, 's')}. They are in order of name, and not of time.",
        f"Calls deeper than {_MOST_LEVELS} are not drawn." if layout.is_cut else "",
        f"Source: {profile.source}; {profile.sample_count:,} samples, from a run of their own.",
    )
    title = with_marks(f"Flame graph of one {profile.per}", marks)
    return Flame(title, layout.levels[::-1], list(layout.legend.items()), note)


def profile_tiles(profile: Profile | None, target: TargetInfo) -> Iterator[Table | Flame]:
    if profile and profile.stacks:
        marks = emulation_of_times(target)
        yield _flame_graph(profile, marks)
        yield _functions(profile, marks)
