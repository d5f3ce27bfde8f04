"""`hilbench report`."""

from pathlib import Path
from typing import Annotated

from hilbench._cli.shared import argument, option
from hilbench_base.errors import UsageError
from hilbench_base.output import check_output

_OUT = option("--out", "FILE", "Ends in .html, .pdf, .xml, .md, .csv or .txt (LAVA).")


def report(
    folders: Annotated[list[Path], argument("DIR...", "Result folders, or folders of them.")],
    out: Annotated[Path, _OUT],
) -> None:
    """Draw one report from the records of one or more runs."""
    from hilbench._reports import formats
    from hilbench._results.record_files import find_records
    from hilbench._results.rejudging import read_record_to_show
    from hilbench._results.report_files import write_report

    report_format = formats().get(out.suffix.lower())
    if report_format is None:
        suffixes = ", ".join(sorted(formats()))
        raise UsageError(f"{out}: its suffix names no format; choose from {suffixes}")
    # A record that is named twice is drawn once.
    unique = {path.resolve(): path for folder in folders for path in find_records(folder)}
    paths = list(unique.values())
    check_output(out, paths)
    write_report(out, report_format.render([read_record_to_show(path) for path in paths]))
    print(out)


COMMANDS = {"report": report}
