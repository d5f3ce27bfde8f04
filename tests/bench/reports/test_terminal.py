"""The table that ends a run."""

from support import made_up
from support.made_up import record
from support.reading import terminal


def test_on_a_terminal_of_80_columns_no_name_is_folded():
    made = record(made_up.startup([0.1] * 20), made_up.fault(name="weights-cut-while-running"))
    lines = [" ".join(line.split()) for line in terminal(made, 80).splitlines()]
    assert "weights-cut-while-running" in lines
    assert "startup_p95 100 ms ≤ 800 ms PASS 20 runs, emulated" in lines
