"""A resource that rose steadily in a soak, as the page shows it."""

import random

from hilbench._record import Measurement
from support import made_up
from support.made_up import record
from support.reading import csv_row, drawn, formats_lacking, page_rows, page_text


def leaking_soak():
    result = made_up.soak(random.Random(0), points=40)
    result.samples["descriptors"] = list(range(4, 44))
    result.measurements["descriptor_growth"] = Measurement(
        value=39, unit="count", verdict="fail", sample_count=40
    )
    result.verdict = "fail"
    result.reason = "its descriptors rose steadily"
    return result


def test_a_steady_rise_is_a_failed_requirement_with_a_chart():
    made = record(leaking_soak())
    (row,) = (row for row in page_rows(made) if row["Verdict"] == "FAIL")
    assert row["Requirement"] == "Growth in open descriptors descriptor_growth"
    assert (row["Limit"], row["Figure"]) == ("no steady rise", "39")
    assert formats_lacking("no steady rise", made) == ["junit", "csv"]
    assert csv_row(made, "descriptor_growth")["verdict"] == "fail"
    page = drawn(".html", made)
    assert "Chart: Open descriptors" in page
    assert "Chart: Tasks" not in page


def test_beside_a_steady_rise_another_target_shows_its_figure():
    level = made_up.soak(random.Random(0), points=8)
    level.samples = {}
    level.verdict = "pass"
    level.measurements["descriptor_growth"] = Measurement(value=0, unit="count")
    rising = leaking_soak().model_copy(update={"samples": {}})
    matrix = page_text([record(level), record(rising)], "side-by-side")
    assert "Growth in open descriptors: no steady rise 0 NO LIMIT 39 FAIL" in matrix
