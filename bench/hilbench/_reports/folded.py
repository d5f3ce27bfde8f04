"""Profiles as folded stacks, which speedscope, inferno and flamegraph.pl read.

A line is a chain of calls with semicolons between them, a space, and nanoseconds.
"""

from collections import Counter
from collections.abc import Sequence

from hilbench._record import Record
from hilbench._reports import Format
from hilbench._reports.basis import emulation_of_times
from hilbench._reports.phrases import join_nonempty, one_line, visible
from hilbench_base.errors import UsageError


def _frame(name: str) -> str:
    return one_line(visible(name)).replace(";", ":") or "[unknown]"


def _run_name(record: Record, *, is_alone: bool) -> str:
    """The format has no comments, so the first frame carries the label of an emulated figure."""
    build = "" if is_alone else record.label or record.started
    marks = emulation_of_times(record.target)
    return join_nonempty(" ", record.target.name, build, f"({marks})" if marks else "")


def render(records: Sequence[Record]) -> bytes:
    lines: Counter[str] = Counter()
    runs = Counter(record.target.name for record in records)
    for record in records:
        run = _frame(_run_name(record, is_alone=runs[record.target.name] == 1))
        for result in record.scenarios:
            if profile := result.details.profile:
                names = [_frame(function.name) for function in profile.functions]
                for calls, seconds in profile.stacks:
                    frames = [run, _frame(result.name), *(names[index] for index in calls)]
                    lines[";".join(frames)] += round(seconds * 1e9)
    if not lines:
        raise UsageError(
            "these results hold no profile; set `profile: true` on a startup or latency scenario,"
            " and run it again"
        )
    return "".join(f"{stack} {time}\n" for stack, time in sorted(lines.items()) if time).encode()


FORMATS = {".folded": Format("profile.folded", render, on_every_run=False)}
