"""Fills in what the record of an earlier release lacks, so that no reader need tell it apart."""

from hilbench._record import Measurement, Nature, Record, ScenarioResult
from hilbench._results.rebuilding import rebuild_scenario, recorded_metrics
from hilbench._scenarios.faults import faults

# Earlier releases recorded all of these for every fault, whichever of them it took.
_OLD_FAULT_KEYS = {"file", "folder", "cap", "seed"}


def migrate(record: Record) -> None:
    """Changes the record in place. A key that its file holds, even as null, is taken as it is."""
    for result in record.scenarios:
        if "fault_description" not in result.model_fields_set:
            _drop_unused_fault_keys(result)
            result.fault_description = _describe_fault(result)
        for name, measurement in result.measurements.items():
            if predates_metric_facts(measurement):
                _add_metric_facts(result, name)


def predates_metric_facts(measurement: Measurement) -> bool:
    """Whether it was written before measurements had `nature`, `series` and `is_median`."""
    return "nature" not in measurement.model_fields_set


def _drop_unused_fault_keys(result: ScenarioResult) -> None:
    fault = faults().get(str(result.settings.get("fault")))
    if result.kind == "fault" and fault:
        for key in _OLD_FAULT_KEYS - fault.model_fields.keys():
            result.settings.pop(key, None)


def _describe_fault(result: ScenarioResult) -> str:
    try:
        return rebuild_scenario(result).describe_fault()
    except Exception:  # an unknown kind or fault, or damaged settings: it then goes by its name
        return ""


def _add_metric_facts(result: ScenarioResult, name: str) -> None:
    measurement = result.measurements[name]
    measurement.nature = _nature_in_old_records(name, measurement)
    measurement.is_median = name.endswith("_median")
    if metric := recorded_metrics(result).get(name):
        measurement.series = metric.samples
        measurement.nature = metric.nature or measurement.nature
        measurement.is_median = metric.is_median or measurement.is_median
    elif name in result.samples:
        measurement.series = name


def _nature_in_old_records(name: str, measurement: Measurement) -> Nature | None:
    """What a name meant to the releases in which a metric could not state its nature.

    A Python test or another package's kind may state none. Its old figures must still keep their
    labels and thresholds, or `verify` would not reproduce their comparison with a baseline.
    """
    if measurement.unit == "s":
        return "time"
    if "instructions" in name:
        return "instructions"
    if name == "throughput":
        return "rate"
    if name == "latency_drift":
        return "drift"
    return None
