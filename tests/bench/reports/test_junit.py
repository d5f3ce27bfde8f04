"""JUnit XML, as a CI server reads it."""

import re
from xml.etree import ElementTree

from support import made_up
from support import made_up_simulation as simulation
from support.made_up_changes import held_to
from support.reading import drawn

# Of what we write, what junit-10.xsd allows: required attributes, optional ones, and children.
OUTCOME = ("", "type message", "")
ALLOWED = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped timestamp", "properties testcase"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "testcase": ("name", "time classname", "failure error skipped system-out system-err"),
    "failure": OUTCOME,
    "error": OUTCOME,
    "skipped": OUTCOME,
    "system-out": ("", "", ""),
    "system-err": ("", "", ""),
}


def violations(document):
    for element in ElementTree.fromstring(document).iter():
        required, optional, children = (set(names.split()) for names in ALLOWED[element.tag])
        if not required <= element.attrib.keys() <= required | optional:
            yield f"the attributes of {element.tag}"
        if not {child.tag for child in element} <= children:
            yield f"the children of {element.tag}"
        if not re.fullmatch(r"\d+(\.\d{1,3})?", element.get("time", "0")):
            yield f"the time of {element.tag}"


def test_junit_has_a_case_for_each_scenario_and_measurements_as_properties(real_run):
    (suite,) = ElementTree.parse(real_run / "junit.xml").getroot()
    totals = [suite.get(total) for total in ("tests", "failures", "errors", "skipped")]
    assert totals == ["6", "3", "0", "0"]
    properties = {element.get("name"): element.get("value") for element in suite.iter("property")}
    assert (properties["tiny/peak_rss.limit"], properties["tiny/peak_rss.unit"]) == (
        "1024",
        "bytes",
    )
    assert int(properties["tiny/peak_rss"]) > 1024
    assert "over the limit" in suite.find("testcase[@name='tiny']/failure").get("message")
    assert list(violations((real_run / "junit.xml").read_bytes())) == []


def test_every_sort_of_run_keeps_to_the_schema():
    in_error = made_up.planned(made_up.scenario("startup", "lost"), "error", "the link broke")
    regressed = held_to(*(made_up.record(made_up.startup([time] * 20)) for time in (0.1, 0.5)))
    records = [
        made_up.record(*made_up.usual(), made_up.fault("crashes"), made_up.skipped(), in_error),
        made_up.record(finished=None),
        regressed,
        simulation.simulated(simulation.start(0.75)),
        made_up.record(simulation.start(0.7), emulated=False, clock="board"),
    ]
    assert list(violations(drawn(".xml", *records))) == []


def test_the_check_finds_what_the_schema_forbids():
    case = '<testcase name="a"><properties/></testcase>'
    suite = f'<testsuite name="a" tests="1" failures="0" errors="0" time="1e3">{case}</testsuite>'
    assert len(list(violations(f'<testsuites skipped="0">{suite}</testsuites>'))) == 3
