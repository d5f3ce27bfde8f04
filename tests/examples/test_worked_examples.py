"""docs/examples.md and its four suites, in the ARMv7 guest: as they are, and with a defect."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import tflite
import yaml
from PIL import Image, ImageFilter

from support.bench import ROOT, SCRIPTS, Result, in_process

pytestmark = [pytest.mark.needs("qemu"), pytest.mark.needs("download")]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The tests share it, so that each tree is unpacked once. None changes an example's files."""
    return tmp_path_factory.mktemp("home")


def manual_lines(name):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/examples.md").read_text(), re.S)
    (block,) = [block for block in blocks if f"$ cd examples/{name}\n" in block]
    return [line.removeprefix("$ ") for line in block.replace("\\\n", "").splitlines()]


def type_in(folder, lines):
    path = os.pathsep.join([str(SCRIPTS), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-exc", "\n".join(lines)],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def example(home, name):
    assert in_process("examples", home)[0] == 0
    return home / "examples" / name


def run(folder, selection, change=None):
    """Runs the example's suite, with one piece of its text replaced by another."""
    suite = folder / "suite.yaml"
    if change:
        old, new = change
        text = suite.read_text()
        assert text.count(old) == 1
        suite = folder / "changed.yaml"
        suite.write_text(text.replace(old, new))
    out = folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    options = ["--target", "qemu-a7", "--out", out, "-k", selection]
    return Result(*in_process("run", suite, *options), out)


# Only a scenario with no limit on time is run, since those limits come from this host's speed.
@pytest.mark.parametrize(
    ("name", "scenario", "found"),
    [
        ("tflite", "answers", {"ready": "^READY"}),
        ("lighttpd", "footprint", {"via": "http", "socket": 8080}),
        ("redis", "footprint", {"framing": "resp", "socket": 6379}),
        ("tesseract", "answers", {"args": ["{input}", "{output}"]}),
    ],
    ids=["tflite", "lighttpd", "redis", "tesseract"],
)
def test_the_manual_leads_from_init_to_a_report(home, name, scenario, found):
    *lines, last = manual_lines(name)
    assert len(lines) < 10
    type_in(home, [*lines, f"{last} -k {scenario}"])
    folder = home / "examples" / name
    assert found.items() <= yaml.safe_load((folder / "first.yaml").read_text())["subject"].items()
    assert scenario in (folder / "hil-results/qemu-a7/report.html").read_text()


# An emulated start takes seconds, so each feature is run on one example, and not on all four.
@pytest.mark.parametrize(
    ("name", "selection", "measured"),
    [
        ("tflite", "latency", {"inference"}),
        ("lighttpd", "accuracy or latency", {"accuracy", "throughput"}),
        ("redis", "service or fault", {"idle_cpu", "written_bytes", "shutdown_time"}),
        ("tesseract", "fault", set()),
    ],
    ids=["tflite", "lighttpd", "redis", "tesseract"],
)
def test_the_suite_passes_as_it_is(home, name, selection, measured):
    result = run(example(home, name), selection)
    assert result.code == 0, result.output
    scenarios = result.record["scenarios"]
    assert measured <= {name for scenario in scenarios for name in scenario["measurements"]}


def test_a_model_with_damaged_weights_fails_on_accuracy(home, tmp_path):
    """It comes in as a user's own model would, by the change of one line."""
    folder = example(home, "tflite")
    subprocess.run([sys.executable, "-B", folder / "make_digits.py", tmp_path], check=True)
    content = bytearray((tmp_path / "model.tflite").read_bytes())
    model = tflite.Model.GetRootAs(content)
    buffers = [model.Buffers(index) for index in range(model.BuffersLength())]
    weights = max(buffers, key=tflite.Buffer.DataLength).DataAsNumpy()
    weights[: len(weights) // 2] = 0  # those of the digits 0 to 4
    (folder / "damaged.tflite").write_bytes(content)

    result = run(folder, "accuracy", ("build/digits/model.tflite", "damaged.tflite"))
    assert result.code == 1, result.output
    assert 0.4 <= result.value("accuracy") <= 0.6


def test_a_server_that_answers_403_fails_however_fast_it_is(home):
    folder = example(home, "lighttpd")
    denial = 'server.modules += ("mod_access")\nurl.access-deny = (".json")\n'
    assert denial in (ROOT / "docs/examples.md").read_text()
    (folder / "denying").mkdir()
    (folder / "denying/lighttpd.conf").write_text((folder / "lighttpd.conf").read_text() + denial)
    result = run(folder, "latency", ("[lighttpd.conf,", "[denying/lighttpd.conf,"))
    assert result.code == 1, result.output
    assert "403" in result.scenario["reason"]


def test_a_redis_that_keeps_no_log_loses_its_data_in_a_kill(home):
    change = ("args: [redis.conf]", "args: [redis.conf, --appendonly, 'no']")
    result = run(example(home, "redis"), "fault", change)
    assert result.code == 1, result.output
    assert all(part in result.scenario["reason"] for part in ("corrupts", "(nil)", "north pump"))


def test_a_blurred_page_fails_on_its_error_rates(home):
    folder = example(home, "tesseract")
    subprocess.run([sys.executable, folder / "make_pages.py", folder / "blurred"], check=True)
    with Image.open(folder / "blurred/labels/crate.png") as page:
        page.filter(ImageFilter.GaussianBlur(5)).save(folder / "blurred/labels/crate.png")
    result = run(folder, "accuracy", ("dataset: build/pages", "dataset: blurred"))
    assert result.code == 1, result.output
    assert result.value("word_error_rate") > 0.1
    assert result.value("character_error_rate") > 0.03
    assert 0 < result.value("accuracy") < 1  # the sharp page is still read
