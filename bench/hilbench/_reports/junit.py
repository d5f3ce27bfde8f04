"""JUnit XML: a suite for each record, a case for each scenario, and measurements as properties."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from hilbench._record import Record, ScenarioResult
from hilbench._reports import Format
from hilbench._reports.basis import basis_of
from hilbench._reports.conditions import (
    describe_arguments,
    describe_cpu,
    describe_exposure,
    describe_fault,
    fault_name,
)
from hilbench._reports.phrases import EMULATED_FLAGS, plain_number, visible
from hilbench._reports.standing import NOTHING_REQUIRED, measurement_standing, scenario_standing

_TAGS = {"fail": "failure", "error": "error", "skipped": "skipped"}


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return ElementTree.SubElement(
        parent, tag, {key: visible(value) for key, value in attributes.items()}
    )


def _add_properties(parent: Element, pairs: Iterator[tuple[str, str]]) -> None:
    if given := [(name, value) for name, value in pairs if value]:
        properties = _add(parent, "properties")
        for name, value in given:
            _add(properties, "property", name=name, value=value)


def _of_run(record: Record) -> Iterator[tuple[str, str]]:
    yield "verdict", record.verdict
    yield "subject", record.subject.name
    yield "target", record.target.name
    yield "emulated", EMULATED_FLAGS[record.target.emulated]
    yield "clock", record.target.clock
    yield "left_out", ", ".join(record.left_out)
    yield "cpu", describe_cpu(record.target)
    yield "ram", plain_number(record.target.ram)
    yield "rules", str(record.rules)


def _of_scenario(record: Record, result: ScenarioResult) -> Iterator[tuple[str, str]]:
    ids = record.report.requirements
    yield "requirement", ids.get(result.name, "")
    yield "outcome", result.outcome or ""
    yield "description", result.description
    yield "arguments", describe_arguments(result)
    yield "fault", fault_name(result)
    yield "fault.description", describe_fault(result)
    yield "fault.exposure", describe_exposure(result)
    for name, taken in result.measurements.items():
        yield name, plain_number(taken.value)
        yield f"{name}.unit", taken.unit
        yield f"{name}.limit", plain_number(taken.limit)
        yield f"{name}.requirement", ids.get(f"{result.name}.{name}", "")
        yield f"{name}.verdict", measurement_standing(result, taken)
        yield f"{name}.samples", plain_number(taken.sample_count)
        yield f"{name}.basis", basis_of(record.target, result, name).full
        yield f"{name}.warmup", plain_number(taken.warmup)


def _add_suite(root: Element, record: Record) -> None:
    name = f"{record.subject.name}.{record.target.name}"
    seconds = sum(result.duration or 0 for result in record.scenarios)
    suite = _add(root, "testsuite", name=name, timestamp=record.started, time=f"{seconds:.3f}")
    _add_properties(suite, _of_run(record))
    for result in record.scenarios:
        case = _add(
            suite, "testcase", classname=name, name=result.name, time=f"{result.duration or 0:.3f}"
        )
        _add_properties(case, _of_scenario(record, result))
        if result.verdict != "pass":
            _add(case, _TAGS[result.verdict], message=result.reason).text = visible(result.reason)
        elif scenario_standing(result) == "unlimited":  # a case with nothing inside is a pass
            _add(case, "skipped", message=NOTHING_REQUIRED)
        excerpt = result.details.excerpt
        for stream, tag in (("stdout", "system-out"), ("stderr", "system-err")):
            if excerpt.get(stream):
                _add(case, tag).text = visible(excerpt[stream])
    # A CI server shows skipped cases as green, so a verdict that no scenario carries gets a case of its own.
    if record.verdict != "pass" and all(
        result.verdict != record.verdict for result in record.scenarios
    ):
        case = _add(suite, "testcase", classname=name, name="the run as a whole", time="0")
        _add(case, _TAGS.get(record.verdict, "error"), type=record.verdict, message=record.reason)


def render(records: Sequence[Record]) -> bytes:
    root = Element("testsuites", name="hilbench")
    for record in records:
        _add_suite(root, record)
    for element in (root, *root):
        for total, tag in {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")


FORMATS = {".xml": Format("junit.xml", render)}
