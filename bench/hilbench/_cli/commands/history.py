"""`hilbench history`."""

from pathlib import Path
from typing import Annotated

from hilbench._cli.shared import argument, option, print_error
from hilbench_base.errors import UsageError
from hilbench_base.output import check_output

_FOLDERS = argument("DIR...", "Result folders, or folders with any number of them below.")
_OUT = option("--out", "FILE", "The page of charts. Ends in .html or .pdf. [default: no page]")


def history(
    folders: Annotated[list[Path], _FOLDERS], out: Annotated[Path | None, _OUT] = None
) -> None:
    """Show since which build each figure has moved, or a scenario has failed.

    Exits 0 whatever it finds, and 2 for bad usage or if no record can be used.
    """
    from hilbench._reports.history.overview import study
    from hilbench._reports.history.page import draw
    from hilbench._reports.history.text import describe
    from hilbench._reports.pdf import load_weasyprint, print_page
    from hilbench._results.history import read_archive
    from hilbench._results.report_files import write_report

    suffix = out.suffix.lower() if out else None
    if out:
        if suffix not in (".html", ".pdf"):
            raise UsageError(f"{out}: its suffix names no format; choose from .html, .pdf")
        check_output(out, folders)
    if suffix == ".pdf":
        load_weasyprint()  # if it is missing, that is better said before the records are read

    archive = read_archive(folders)
    if not archive.runs:
        for problem in archive.left_out:
            print_error(problem)
        places = ", ".join(map(str, folders))
        raise UsageError(f"{places}: no usable record.json; give a folder such as hil-results")
    found = study(archive)
    print(describe(found), flush=True)
    if out:
        page = draw(found)
        write_report(out, print_page(page) if suffix == ".pdf" else page.encode())
        print(f"History: {out}")


COMMANDS = {"history": history}
