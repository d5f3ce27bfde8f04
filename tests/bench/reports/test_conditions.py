"""Every format says under what conditions the test ran: the fault and the hardware."""

import pytest

from hilbench._scenarios.faults import faults
from hilbench._scenarios.faults.base import Fault
from support import made_up
from support.made_up import MIB, judged, record, scenario
from support.reading import csv_row, formats_lacking, junit_properties, page_rows, page_text


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"fault": "corrupted", "file": "weights.bin"}, "Bytes throughout weights.bin are changed"),
        ({"fault": "tmpfs-full", "folder": "/run/app"}, "/run/app is a tmpfs with no room"),
        ({"fault": "tmpfs-full", "folder": "."}, "own folder is a tmpfs with no room"),
        ({"fault": "memory-cap", "cap": 6 * MIB}, "Memory is capped at 6 MiB"),
    ],
)
def test_the_fault_is_named_with_what_it_struck(settings, phrase):
    made = record(judged(scenario("fault", "hurt", **settings), outcome="stops"))
    assert formats_lacking(phrase, made) == []
    assert settings["fault"] in page_rows(made)[0]["Requirement"]


def test_a_fault_that_the_record_does_not_describe_goes_by_its_name():
    result = made_up.fault()
    result.settings["fault"] = "brown-out"
    result.fault_description = ""
    assert formats_lacking("brown-out", record(result)) == []
    assert "brown-out" in page_rows(record(result))[0]["Requirement"]


def test_a_new_fault_needs_no_change_to_the_reports(monkeypatch):
    class Unplugged(Fault):
        """A fault that the reports have never heard of."""

        device: str
        retries: int = 3

        def describe(self):
            return f"The device {self.device} is unplugged"

    monkeypatch.setitem(faults(), "unplugged", Unplugged)
    plan = scenario("fault", "hurt", fault="unplugged", device="ttyS1", retries=5)
    made = record(judged(plan, outcome="stops"))
    assert formats_lacking("The device ttyS1 is unplugged", made) == []
    # The page adds the settings that the description leaves out.
    assert "The device ttyS1 is unplugged (retries: 5)" in page_text(made, "evidence")


def test_the_page_does_not_repeat_a_size_that_the_description_gives():
    made = record(judged(scenario("fault", "hurt", fault="memory-cap", cap=MIB), outcome="stops"))
    assert "cap:" not in page_text(made, "evidence")


def test_a_survived_fault_shows_how_it_was_met():
    made = record(made_up.fault("survives"))
    exposure = "it read 512 KiB of the 512 KiB that were cut off; 5 results compared"
    assert formats_lacking(exposure, made) == []
    made.rules = 1
    made.scenarios[0].details.exposure = None
    assert formats_lacking("holds no evidence that the subject met the fault", made) == []


@pytest.mark.parametrize(
    ("facts", "cpu"),
    [
        (
            {"provenance": {"qemu_options": ["-m", "512", "-cpu", "cortex-a7"]}},
            "cortex-a7, armv7, 2 cores",
        ),
        ({"arch": "x86_64", "model": "Xeon E5"}, "Xeon E5, x86_64, 2 cores"),
        ({"model": "Orange Pi Zero"}, "armv7, 2 cores"),
    ],
)
def test_the_cpu_and_the_ram_are_named(facts, cpu):
    made = record(made_up.memory())
    made.target = made.target.model_copy(update={"cores": 2, "ram": 496 * MIB, **facts})
    assert f"CPU {cpu} RAM 496 MiB" in page_text(made, "summary")
    assert formats_lacking(cpu, made) == []
    assert formats_lacking("496 MiB", made) == ["junit", "csv"]
    assert csv_row(made, "")["ram"] == junit_properties(made)["ram"] == str(496 * MIB)
    summary = page_text([made, record(made_up.memory())], "summary")
    assert cpu in summary
    assert "496 MiB" in summary
