"""The report's page, paginated by WeasyPrint."""

import contextlib
import gc
import io
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any

from hilbench._record import Record
from hilbench._reports import Format, page
from hilbench_base.errors import BenchError
from hilbench_base.extras import explain_missing_extras
from hilbench_base.processes import tool_output

_log = logging.getLogger("hilbench")
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_LONG_WORD = re.compile(r"[^\s-]{20}")
_PANGO_PACKAGES = "libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"


def load_weasyprint() -> Any:
    try:
        # It prints a banner when Pango is missing.
        with explain_missing_extras(), contextlib.redirect_stdout(io.StringIO()):
            import weasyprint  # type: ignore[import-untyped]
    except OSError:
        raise BenchError(
            f"a PDF needs Pango; run: sudo apt-get install {_PANGO_PACKAGES}"
        ) from None
    return weasyprint


def check_font(character: str = "中") -> None:
    """Raises unless a font that has this CJK character is installed."""
    if not tool_output("fc-list", "fontconfig", [f":charset={ord(character):x}"]):
        raise BenchError(
            "no CJK font is installed, so Chinese text in a PDF shows as boxes; "
            "run: sudo apt-get install fonts-noto-cjk"
        )


def _warn_of_missing_font(text: str) -> None:
    if cjk := _CJK.search(text):
        try:
            check_font(cjk[0])
        except BenchError as error:
            _log.warning("%s", error)


@contextlib.contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def render(records: Sequence[Record]) -> bytes:
    load_weasyprint()  # if it is missing, that is better said before the page is drawn
    return print_page(page.render(records).decode())


def print_page(text: str) -> bytes:
    """The PDF of one of our HTML pages."""
    weasyprint = load_weasyprint()
    _warn_of_missing_font(text)
    # A logo in SVG could name a file or an address.
    fetcher = weasyprint.URLFetcher(allowed_protocols=["data"])
    document = weasyprint.HTML(string=text, url_fetcher=fetcher)
    # A cell that may break anywhere is measured letter by letter, which doubles the time. Only long
    # words need that.
    for cell in document.etree_element.iter("td"):
        if not _LONG_WORD.search(" ".join(cell.itertext())):
            cell.set("style", "overflow-wrap: break-word")
    # The collector would spend a tenth of the time on boxes that nearly all live to the end.
    with _garbage_collector_paused():
        return bytes(document.write_pdf())


FORMATS = {".pdf": Format("report.pdf", render, on_every_run=False)}
