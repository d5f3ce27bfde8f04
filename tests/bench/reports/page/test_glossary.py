"""What the page says of the method."""

from support import made_up
from support.made_up import record
from support.reading import page_text


def test_the_method_is_that_of_the_rules_that_judged_the_record():
    scenarios = made_up.startup([0.1]), made_up.memory(), made_up.fault()
    new = record(*scenarios)
    old = record(*scenarios, rules=1, target="earlier")
    for phrase in (
        "not traced",
        "Each cold start has a fresh copy",
        "memfd, SysV",
        "needs evidence that it met",
    ):
        assert phrase in page_text(new, "method")
        assert phrase not in page_text(old, "method")
    assert "For earlier: Timed runs were traced" in page_text([new, old], "method")
    assert "judged by rules 1" in page_text(old, "provenance")
    assert "judged by rules 2" in page_text(new, "provenance")
