"""How the reports word a scenario's power cuts."""

from collections.abc import Iterator

from hilbench._record.details import Details
from hilbench._record.power_cuts import FoundFile, PowerCuts
from hilbench._reports.phrases import counted
from hilbench_base.units import format_quantity

_SHOWN_OF_A_HASH = 12  # digits


def describe_cuts(cuts: PowerCuts) -> str:
    """How many it survived, and how many more could have been made."""
    survived = len(cuts.with_result("survived"))
    made = counted(len(cuts.cuts), "timed cut" if cuts.is_real else "emulated cut")
    text = f"it survived {survived:,} of {made}"
    if cuts.points is None:
        return text
    if cuts.points == len(cuts.cuts):
        return f"{text}, which is every point that was found"
    return f"{text}, chosen from {counted(cuts.points, 'point')}"


def describe_found(file: FoundFile) -> str:
    if file.size is None:
        return file.problem or "missing"
    size = format_quantity(file.size, "bytes")
    return (
        f"{size}, SHA-256 {file.sha256[:_SHOWN_OF_A_HASH]}…" if file.size and file.sha256 else size
    )


def found_lines(details: Details) -> Iterator[str]:
    """The files as they were found after the cut that the subject failed."""
    for file in details.power_cuts.found if details.power_cuts else ():
        yield f"found {file.name}: {describe_found(file)}"
