"""The page explains a change from the baseline."""

from support.made_up_changes import held_to, profiled_run
from support.reading import page_text


def test_the_functions_are_listed_as_text_with_their_clock():
    name = "<b>std::vector<int>::operator|"
    old, new = profiled_run({name: 50}), profiled_run({name: 100}, asleep=150)
    old.label = "v1"
    text = page_text(held_to(old, new), "baseline-1")
    assert "build v1, the run of" in text
    assert "by function (CPU time for each start; emulated, instruction clock)" in text
    assert f"{name} my-app 50 ms 100 ms +50 ms 25 %" in text
    assert "do not account for most of the change" in text
