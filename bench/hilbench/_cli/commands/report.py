"""`hilbench report`."""

from pathlib import Path
from typing import Annotated

from hilbench._cli.shared import argument, option, print_progress
from hilbench_base.errors import UsageError
from hilbench_base.output import check_output

_FORMATS = ".html, .pdf, .md, .csv, .xml (JUnit), .txt (LAVA), .json (Bencher) or .folded (stacks)"
_OUT = option("--out", "FILE", f"Ends in {_FORMATS}.")
# These head each run with its target's name, which must then say which run it is.
_HEADED_BY_TARGET = (".md", ".xml", ".txt")
_PAGES = (".html", ".pdf")  # which name their runs and boards themselves


def report(
    folders: Annotated[list[Path], argument("DIR...", "Result folders, or folders of them.")],
    out: Annotated[Path, _OUT],
) -> None:
    """Draw one report from the records of one or more runs.

    To follow one target from build to build, see `hilbench history`.
    """
    from hilbench._reports import formats
    from hilbench._reports.names import board_names, boards_of, renamed, run_names
    from hilbench._results.record_files import find_records
    from hilbench._results.rejudging import read_record_to_show
    from hilbench._results.report_files import write_report

    report_format = formats().get(out.suffix.lower())
    if report_format is None:
        suffixes = ", ".join(sorted(formats()))
        raise UsageError(f"{out}: its suffix names no format; choose from {suffixes}")
    paths = [path for folder in folders for path in find_records(folder)]
    check_output(out, paths)
    records = []
    for record in map(read_record_to_show, paths):
        if record not in records:  # one that is named twice, or was copied, is drawn once
            records.append(record)
    boards = boards_of(records)
    records = [records[index] for board in boards for index in board.runs]
    if out.suffix.lower() in _HEADED_BY_TARGET:
        records = renamed(records, run_names(records))
    elif out.suffix.lower() not in _PAGES:
        records = renamed(records, board_names(records))
    write_report(out, report_format.render(records))
    for name, runs in boards:
        if len(runs) > 1:
            hint = "`hilbench history` shows what changed from build to build"
            print_progress(f"{len(runs)} of these runs are on one target, {name}; {hint}")
    print(out)


COMMANDS = {"report": report}
