import json
import os

import pytest

from support.bench import MIB, ROOT, run_suite

needs_data = pytest.mark.skipif(
    not os.environ.get("HILBENCH_DATA"), reason="HILBENCH_DATA does not name the public data"
)


def replies(result, name):
    lines = (result.folder / result[name]["logs"] / "answers.jsonl").read_text().splitlines()
    return [(case["input"], case["reply"]) for case in map(json.loads, lines)]


@pytest.mark.needs("qemu")
def test_the_default_suite_on_a_cpu_with_no_vfp(tmp_path):
    suite = ROOT / "scenarios/default.yaml"
    result = run_suite(suite, "qemu-a7-novfp", tmp_path, "-k", "not queries")
    # Start-up limits are on the host's clock, so only `make qualify` judges them.
    assert {s["kind"] for s in result.record["scenarios"]} == {
        "startup",
        "memory",
        "fault",
        "accuracy",
    }
    assert {s["verdict"] for s in result.record["scenarios"] if s["kind"] != "startup"} == {
        "pass"
    }, result.output
    assert len(result["cold-start"]["samples"]["first_reply"]) == 20
    assert 7 * MIB < result["footprint"]["measurements"]["peak_rss"]["value"] < 10 * MIB


@needs_data
@pytest.mark.needs("qemu")
def test_clinc150_scores_95_percent_and_arm_gives_the_same_bytes(tmp_path):
    suite = ROOT / "scenarios/clinc150.yaml"
    local = run_suite(suite, "local", tmp_path / "local")
    assert local.code == 0, local.output
    assert len(local["whole-test-set"]["samples"]["correct"]) == 4500
    assert local["whole-test-set"]["measurements"]["accuracy"]["value"] >= 0.95

    arm = run_suite(suite, "qemu-a7", tmp_path / "arm", "-k", "sample")
    assert len(replies(arm, "sample")) == 150
    assert replies(arm, "sample") == replies(local, "sample")


@needs_data
@pytest.mark.needs("download")
def test_values_on_snips_have_an_f1_of_87_percent(tmp_path):
    result = run_suite(ROOT / "scenarios/snips.yaml", "local", tmp_path)
    assert result.code == 0, result.output
    assert len(result["values"]["samples"]["correct"]) == 700
    assert result["values"]["measurements"]["value_f1"]["value"] >= 0.87


@pytest.mark.needs("qemu")
def test_the_chinese_suite_passes_over_a_serial_line_with_no_vfp(tmp_path):
    suite = ROOT / "scenarios/chinese.yaml"
    result = run_suite(suite, "qemu-a7-novfp", tmp_path, "-k", "footprint or answers or replies")
    assert result.code == 0, result.output
    assert [s["verdict"] for s in result.record["scenarios"]] == ["pass"] * 3
    assert any('"temperature=' in reply for _, reply in replies(result, "answers"))
