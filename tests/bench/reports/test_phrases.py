"""The forms of numbers that the formats share."""

from support import made_up
from support.reading import csv_rows, drawn


def test_csv_and_lava_give_plain_numbers():
    record = made_up.record(made_up.startup([0.00002] * 3))
    assert "cold-start.startup_p95 pass 0.00002 s\n" in drawn(".txt", record)
    (row,) = (row for row in csv_rows(record) if row["measurement"] == "startup_p95")
    cells = [row[column] for column in ("value", "limit", "unit", "emulated")]
    assert cells == ["0.00002", "0.8", "s", "true"]
