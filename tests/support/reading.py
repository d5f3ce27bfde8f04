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
    return formats()[suffix].render(records).decode("utf-8-sig")


def terminal(record, width=None):
    """As in a log, or as on a terminal of that width."""
    output = io.StringIO()
    console = Console(file=output, force_terminal=bool(width), width=width, color_system=None)
    print_record(record, Path("out"), console)
    return output.getvalue()


def _text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def page_text(records, part):
    """Of the section or article with that id, in the page of one record or of a list of them."""
    if not isinstance(records, list):
        records = [records]
    pattern = rf'<(section|article)[^>]* id="{part}">.*?</\1>'
    return _text(re.search(pattern, drawn(".html", *records), re.DOTALL)[0])


def _cells(row):
    return [_text(cell) for cell in re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.DOTALL)]


def page_rows(record):
    """The requirements on page one, each by its column's heading."""
    page = drawn(".html", record)
    table = re.search(r'<table class="requirements">.*?</table>', page, re.DOTALL)[0]
    headings, *rows = map(_cells, table.split("</tr>"))
    return [
        dict(zip(headings, cells, strict=True)) for cells in rows if len(cells) == len(headings)
    ]


def csv_rows(record):
    return list(csv.DictReader(io.StringIO(drawn(".csv", record))))


def csv_row(record, measurement):
    """The first for that measurement. A scenario's own row has none."""
    return next(row for row in csv_rows(record) if row["measurement"] == measurement)


def junit_properties(record):
    """A scenario's go by their own keys, without its name."""
    properties = ElementTree.fromstring(drawn(".xml", record)).iter("property")
    return {element.get("name").split("/")[-1]: element.get("value") for element in properties}


def formats_lacking(phrase, record):
    """Of the formats that hold sentences. Markdown's escapes are taken out."""
    texts = {
        "page one": page_text(record, "summary"),
        "terminal": terminal(record),
        "markdown": drawn(".md", record).replace("\\", ""),
        "junit": drawn(".xml", record),
        "csv": drawn(".csv", record),
    }
    return [name for name, text in texts.items() if phrase not in text]
