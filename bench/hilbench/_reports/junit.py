"""JUnit XML: a suite for each record, a case for each scenario, and measurements as properties.

It keeps to junit-10.xsd, the schema of Jenkins's xunit plugin, where only a suite has properties.
"""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from hilbench._record import Record, ScenarioResult
from hilbench._reports import Format
from hilbench._reports.backtraces import backtrace_lines
from hilbench._reports.basis import basis_of
from hilbench._reports.conditions import (
    describe_arguments,
    describe_cpu,
    describe_exposure,
    describe_fault,
    fault_name,
)
from hilbench._reports.phrases import EMULATED_FLAGS, plain_number, visible, with_simulated
from hilbench._reports.power_cuts import found_lines
from hilbench._reports.predictions import Pairing, pairings
from hilbench._reports.simulation import profile_rows
from hilbench._reports.verdicts import NOTHING_REQUIRED, measurement_verdict, scenario_verdict

_TAGS = {"fail": "failure", "error": "error", "skipped": "skipped"}
# Each attribute that holds a total, and the tag that it counts.
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_OUTPUT_TAGS = {"stdout": "system-out", "stderr": "system-err"}


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    visible_attributes = {key: visible(value) for key, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, visible_attributes)


def _add_properties(parent: Element, pairs: Iterator[tuple[str, str]]) -> None:
    nonempty = [(name, value) for name, value in pairs if value]
    if nonempty:
        properties = _add(parent, "properties")
        for name, value in nonempty:
            _add(properties, "property", name=name, value=value)


def _run_properties(record: Record, pairs: Sequence[Pairing]) -> Iterator[tuple[str, str]]:
    yield "verdict", record.verdict
    yield "label", record.label
    yield "subject", record.subject.name
    yield "target", record.target.name
    yield "emulated", EMULATED_FLAGS[record.target.emulated]
    yield "clock", record.target.clock
    yield "left_out", ", ".join(record.left_out)
    yield "cpu", describe_cpu(record.target)
    yield "ram", plain_number(record.target.ram)
    yield "rules", str(record.rules)
    if profile := record.target.simulation:
        for row in profile_rows(profile):
            yield f"profile.{row.key}", f"{row.value}, {row.origin}"
    for pairing in pairs:
        prefix = f"against.{pairing.board_name}"
        yield f"{prefix}.notes", "; ".join(pairing.remarks)
        for prediction in pairing.predictions:
            name = f"{prefix}.{prediction.scenario}.{prediction.name}"
            yield f"{name}.error", plain_number(prediction.error)
            yield f"{name}.in_band", "true" if prediction.is_in_band else "false"
    for result in record.scenarios:
        for key, value in _scenario_properties(record, result):
            yield f"{result.name}/{key}", value


def _scenario_properties(record: Record, result: ScenarioResult) -> Iterator[tuple[str, str]]:
    ids = record.report.requirements
    yield "requirement", ids.get(result.name, "")
    yield "outcome", result.outcome or ""
    yield "description", result.description
    yield "arguments", describe_arguments(result)
    yield "fault", fault_name(result)
    yield "fault.description", describe_fault(result)
    yield "fault.exposure", describe_exposure(result)
    for name, measurement in result.measurements.items():
        yield name, plain_number(measurement.value)
        yield f"{name}.unit", measurement.unit
        yield f"{name}.limit", plain_number(measurement.limit)
        yield f"{name}.requirement", ids.get(f"{result.name}.{name}", "")
        yield f"{name}.verdict", measurement_verdict(result, measurement)
        yield f"{name}.samples", plain_number(measurement.sample_count)
        yield f"{name}.basis", basis_of(record.target, result, name).full
        yield f"{name}.warmup", plain_number(measurement.warmup)
        if report := measurement.self_reported:
            yield f"{name}.self_reported", "true"
            yield f"{name}.counts", report.unit
        if measurement.band:
            low, high = measurement.band
            yield f"{name}.band_low", plain_number(low)
            yield f"{name}.band_high", plain_number(high)
    for series, spent in result.details.time_spent.items():
        for part, seconds in spent:
            yield f"time_spent.{series}.{part}", plain_number(seconds)


def _add_case(suite: Element, class_name: str, result: ScenarioResult) -> None:
    time = f"{result.duration or 0:.3f}"
    case = _add(suite, "testcase", classname=class_name, name=result.name, time=time)
    if result.verdict != "pass":
        text = "\n".join(
            [result.reason, *found_lines(result.details), *backtrace_lines(result.details)]
        )
        _add(case, _TAGS[result.verdict], message=result.reason).text = visible(text)
    elif scenario_verdict(result) == "unlimited":  # a case with nothing inside is a pass
        _add(case, "skipped", message=NOTHING_REQUIRED)
    for stream, tag in _OUTPUT_TAGS.items():
        if output := result.details.excerpt.get(stream):
            _add(case, tag).text = visible(output)


def _add_suite(root: Element, record: Record, pairs: Sequence[Pairing]) -> None:
    # A CI server shows this name, and seldom the properties.
    name = with_simulated(f"{record.subject.name}.{record.target.name}", record.target)
    seconds = sum(result.duration or 0 for result in record.scenarios)
    suite = _add(root, "testsuite", name=name, timestamp=record.started, time=f"{seconds:.3f}")
    _add_properties(suite, _run_properties(record, pairs))
    for result in record.scenarios:
        _add_case(suite, name, result)
    # A CI server shows skipped cases as green, so a verdict that no scenario carries gets a case of
    # its own.
    scenario_verdicts = {result.verdict for result in record.scenarios}
    if record.verdict != "pass" and record.verdict not in scenario_verdicts:
        case = _add(suite, "testcase", classname=name, name="the run as a whole", time="0")
        _add(case, _TAGS.get(record.verdict, "error"), type=record.verdict, message=record.reason)


def render(records: Sequence[Record]) -> bytes:
    root = Element("testsuites", name="hilbench")
    pairs = pairings(records)
    for record in records:
        _add_suite(root, record, [pairing for pairing in pairs if pairing.simulated is record])
    for element in (root, *root):
        for attribute, tag in _TOTALS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    del root.attrib["skipped"]  # the schema allows it only on a suite
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")


FORMATS = {".xml": Format("junit.xml", render)}
