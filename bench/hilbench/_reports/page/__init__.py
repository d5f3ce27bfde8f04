"""The report itself: one HTML page that needs no other file. The PDF is this page, printed."""

from collections.abc import Sequence

from hilbench._record import Record
from hilbench._reports import Format


def render(records: Sequence[Record]) -> bytes:
    from hilbench._reports.page.document import draw

    return draw(records).encode()


FORMATS = {".html": Format("report.html", render)}
