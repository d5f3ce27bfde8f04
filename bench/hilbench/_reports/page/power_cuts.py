"""The tables of a scenario's power cuts."""

from collections import Counter
from collections.abc import Iterator

from hilbench._record.details import Details
from hilbench._record.power_cuts import PowerCuts
from hilbench._reports.page.tiles import MOST_ROWS, Table
from hilbench._reports.power_cuts import describe_cuts, describe_found

_RESULTS = {
    "survived": "The subject survived",
    "failed": "The subject failed",
    "unmountable": "The file system did not mount",
    "damaged": "The file system was damaged",
}


def power_cut_tables(details: Details) -> Iterator[Table]:
    cuts = details.power_cuts
    if not cuts:
        return
    yield _tally(cuts)
    if cuts.found:
        rows = [(file.name, describe_found(file)) for file in cuts.found]
        yield Table("Files as they were found", ("File", "After the cut"), rows)
    if bad := cuts.with_result("failed") + cuts.with_result("unmountable", "damaged"):
        problems = [
            (cut.name, cut.conditions, _RESULTS[cut.result], cut.problem) for cut in bad[:MOST_ROWS]
        ]
        headings = ("Cut", "Conditions", "Result", "What happened")
        yield Table("Cuts that were not survived", headings, problems)


def _tally(cuts: PowerCuts) -> Table:
    counts = Counter(cut.result for cut in cuts.cuts)
    rows = [(_RESULTS[result], f"{count:,}") for result, count in counts.items()]
    title = f"On {cuts.filesystem}, {describe_cuts(cuts)}"
    return Table(title, ("Result", "Cuts"), rows, number_columns=(1,))
