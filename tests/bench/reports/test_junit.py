"""JUnit XML, as a CI server reads it."""

from xml.etree import ElementTree


def test_junit_has_a_case_for_each_scenario_and_measurements_as_properties(real_run):
    (suite,) = ElementTree.parse(real_run / "junit.xml").getroot()
    totals = [suite.get(total) for total in ("tests", "failures", "errors", "skipped")]
    assert totals == ["6", "3", "0", "0"]
    tiny = suite.find("testcase[@name='tiny']")
    properties = {element.get("name"): element.get("value") for element in tiny.iter("property")}
    assert (properties["peak_rss.limit"], properties["peak_rss.unit"]) == ("1024", "bytes")
    assert int(properties["peak_rss"]) > 1024
    assert "over the limit" in tiny.find("failure").get("message")
