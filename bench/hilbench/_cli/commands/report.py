"""`hilbench report`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.errors import UsageError


def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Result folders, or folders of them.")
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Ends in .html, .pdf, .xml, .md, .csv or .txt (LAVA)."),
    ],
) -> None:
    """Draw one report from the records of one or more runs."""
    from hilbench._reports import formats
    from hilbench._results.record_files import find_records
    from hilbench._results.rejudging import read_record_to_show
    from hilbench._results.report_files import write_report
    from hilbench_base.output import check_output

    form = formats().get(out.suffix.lower())
    if form is None:
        raise UsageError(
            f"{out}: its suffix names no format; choose from {', '.join(sorted(formats()))}"
        )
    paths = list(
        {path.resolve(): path for folder in folders for path in find_records(folder)}.values()
    )
    check_output(out, paths)
    write_report(out, form.render([read_record_to_show(path) for path in paths]))
    print(out)


COMMANDS = {"report": report}
