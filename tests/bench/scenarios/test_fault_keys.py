"""A fault declares its own keys and its description."""

import pytest
from pydantic import Field

from hilbench._scenarios.faults import faults
from hilbench._scenarios.faults.truncation import TruncatedBeforeStart

SCENARIO = {"kind": "fault", "fault": "halved", "file": "model.bin", "requests": "requests.txt"}


class Halved(TruncatedBeforeStart):
    """A fault with a key of its own."""

    times: int = Field(default=1, ge=1)

    def describe(self):
        return f"{self.file} is halved {self.times} times"


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(faults(), "halved", Halved)


def test_its_keys_reach_the_record_and_its_description_the_reports(bench):
    result = bench.run(SCENARIO | {"times": "2"}, args="say=READY serve echo")
    settings = result.scenario["settings"]
    assert (settings["file"], settings["times"], "cap" in settings) == ("model.bin", 2, False)
    for report in ("report.html", "summary.md", "junit.xml"):
        assert "model.bin is halved 2 times" in (result.folder / report).read_text(), report


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"times": 0}, "times: must be greater than or equal to 1"),
        ({"tims": 2}, "tims: unknown key; did you mean 'times'?"),
        ({"cap": "8 MiB"}, "cap: means nothing to halved"),
        ({"fault": "corrupted", "times": 2}, "times: means nothing to corrupted"),
        ({"fault": "halfed"}, "did you mean 'halved'?"),
        ({"file": None}, "file: is required for halved"),
        ({"fault": None}, "fault: is required"),
        ({"file": "modle.bin"}, "did you mean 'model.bin'?"),
    ],
)
def test_a_mistake_in_them_is_named(bench, keys, message):
    result = bench.run(
        {key: value for key, value in (SCENARIO | keys).items() if value is not None}
    )
    assert (result.code, message in result.output) == (2, True), result.output
