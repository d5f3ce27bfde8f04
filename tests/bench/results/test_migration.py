"""A record from before metrics stated their facts, and faults their descriptions, opens whole."""

import pytest

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import judge, python_criteria
from hilbench._results.baseline import Baseline
from hilbench._results.folder import ResultFolder
from hilbench._results.record_files import read_record
from support import made_up
from support.forgery import forge
from support.reading import csv_row, csv_rows, formats_lacking


def remove_later_keys(record, _):
    """Makes a new record into one as rules 2 were first written."""
    for result in record["scenarios"]:
        del result["fault_description"]
        for measurement in result["measurements"].values():
            del measurement["nature"], measurement["series"], measurement["is_median"]


def fault_descriptions(folder):
    rows = csv_rows(read_record(folder / "record.json"))
    return {row["scenario"]: row["fault_description"] for row in rows if not row["measurement"]}


def test_old_rates_and_counts_of_instructions_are_labelled_as_emulated(old):
    record = read_record(old / "mixed/record.json")
    for name in ("throughput", "request_instructions", "startup_instructions", "latency_drift"):
        assert csv_row(record, name)["basis"] == "emulated, instruction clock"
    assert csv_row(record, "peak_rss")["basis"] == ""


def test_old_faults_are_described_and_keep_only_their_own_keys(old):
    record = read_record(old / "mixed/record.json")
    assert formats_lacking("model.bin is cut to half its length while in use", record) == []
    assert fault_descriptions(old / "mixed")["no-room"] == "/dev/shm is a tmpfs with no room"
    settings = {result.name: result.settings for result in record.scenarios}
    assert settings["mapped"].keys() & {"file", "folder", "cap", "seed"} == {"file"}


def test_an_old_record_under_rules_2_verifies_and_reads_as_a_new_one(cli, tmp_path):
    latency = made_up.judged(made_up.scenario("latency", "s"), samples={"latency": [0.1, 0.2]})
    folder = made_up.saved(made_up.record(*made_up.usual(), latency), tmp_path / "out")
    new = read_record(folder / "record.json")
    forge(folder, remove_later_keys)
    assert read_record(folder / "record.json").model_dump() == new.model_dump()
    assert cli("verify", folder)[0] == 0


def test_an_old_comparison_of_a_python_tests_throughput_still_verifies(cli, tmp_path):
    def run(throughput):
        """The name alone made it a rate, which has a wider threshold than another count."""
        metrics = {"throughput": Metric("count", "throughput", min, "higher", nature="rate")}
        findings = Findings({"throughput": [throughput] * 12})
        return made_up.record(judge(python_criteria("s", metrics, {"throughput": 1}), findings))

    record = run(93)
    folder = ResultFolder(tmp_path / "out")
    Baseline(tmp_path, run(100), None).apply(record, folder.evidence())
    folder.close(record)
    forge(folder.path, remove_later_keys)
    code, output = cli("verify", folder.path)
    assert code == 0, output
    assert "emulated" in csv_row(read_record(folder.path / "record.json"), "throughput")["basis"]


@pytest.mark.parametrize(
    ("change", "description"),
    [
        (lambda result: result["settings"].update(fault="brown-out"), "brown-out"),
        (lambda result: result["settings"].update(fault="memory-cap", cap="x"), "memory-cap"),
        (lambda result: result["settings"].update(fault=[1]), "[1]"),
        (lambda result: result["settings"].pop("file"), "truncated-after-ready"),
        (lambda result: result["settings"].clear(), ""),
        (lambda result: result.update(kind="not-installed"), "truncated-after-ready"),
    ],
)
def test_a_fault_that_cannot_be_described_goes_by_its_name(old, change, description):
    forge(old / "mixed", lambda _, scenarios: change(scenarios["mapped"]))
    assert fault_descriptions(old / "mixed")["mapped"] == description


@pytest.mark.parametrize(
    "change",
    [
        lambda result: result.update(fault_description="Nothing is done"),
        lambda result: result["measurements"]["throughput"].update(series="latency"),
        lambda result: result["measurements"]["throughput"].update(sample_count=1),
    ],
)
def test_what_is_filled_in_on_reading_may_not_be_stored_under_rules_1(cli, old, change):
    forge(old / "mixed", lambda _, scenarios: change(scenarios["replies"]))
    code, output = cli("verify", old / "mixed")
    assert (code, "it claims rules 1" in output) == (1, True), output
