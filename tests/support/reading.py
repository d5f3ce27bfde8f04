"""Draws records in each format, and reads them back as a person or a script would."""

import csv
import html
import io
import re
from pathlib import Path
from xml.etree import ElementTree

from rich.console import Console

from hilbench._reports import formats
from hilbench._reports.terminal import print_record


def drawn(suffix, *records):
    return formats()[suffix].render(records).decode()


def terminal(record, width=None):
    """As in a log, or as on a terminal of that width."""
    output = io.StringIO()
    print_record(
        record,
        Path("out"),
        Console(file=output, force_terminal=bool(width), width=width, color_system=None),
    )
    return output.getvalue()


def _text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def page_text(records, part):
    """Of the section or article with that id, in the page of one record or of a list of them."""
    page = drawn(".html", *(records if isinstance(records, list) else [records]))
    return _text(re.search(rf'<(section|article)[^>]* id="{part}">.*?</\1>', page, re.DOTALL)[0])


def page_rows(record):
    """The requirements on page one, each by its column's heading."""
    table = re.search(
        r'<table class="requirements">.*?</table>', drawn(".html", record), re.DOTALL
    )[0]
    headings, *rows = (
        [_text(cell) for cell in re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.DOTALL)]
        for row in table.split("</tr>")
    )
    return [
        dict(zip(headings, cells, strict=True)) for cells in rows if len(cells) == len(headings)
    ]


def csv_row(record, measurement):
    """The first for that measurement. A scenario's own row has none."""
    return next(
        row
        for row in csv.DictReader(io.StringIO(drawn(".csv", record)))
        if row["measurement"] == measurement
    )


def junit_properties(record):
    return {
        each.get("name"): each.get("value")
        for each in ElementTree.fromstring(drawn(".xml", record)).iter("property")
    }
