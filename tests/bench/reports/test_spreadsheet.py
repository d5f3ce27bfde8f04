"""CSV, as a script reads it."""

from support import made_up
from support.reading import drawn


def test_the_first_columns_of_the_csv_stay_where_scripts_read_them():
    assert drawn(".csv", made_up.record(made_up.fault())).startswith(
        "subject,target,emulated,clock,started,run_verdict,scenario,kind,requirement,measurement,"
        "verdict,unit,value,limit,interval_low,interval_high,outcome,reason,"
    )
