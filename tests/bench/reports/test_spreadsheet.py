"""CSV, as a script reads it."""

import codecs
import csv

from hilbench._reports import formats
from support import made_up
from support.reading import drawn


def test_the_first_columns_of_the_csv_stay_where_scripts_read_them():
    assert drawn(".csv", made_up.record(made_up.fault())).startswith(
        "subject,target,emulated,clock,started,run_verdict,scenario,kind,requirement,measurement,"
        "verdict,unit,value,limit,interval_low,interval_high,outcome,reason,"
    )


def test_excel_is_told_that_it_is_utf_8_and_the_label_comes_last_as_text():
    content = formats()[".csv"].render([made_up.record(made_up.fault(name="开灯"), label="=cmd()")])
    assert content.startswith(codecs.BOM_UTF8 + b"subject,")
    headings, row = csv.reader(content.decode("utf-8-sig").splitlines())
    assert (headings[-1], row[-1], row[headings.index("scenario")]) == ("label", "'=cmd()", "开灯")
