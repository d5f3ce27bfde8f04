"""The real model, from `clawtool export intents` to the released engine's answers."""

import re
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import pytest

from hilbench_base.errors import UsageError
from hilbench_base.marks import parse_marks
from hilbench_base.tables import read_table
from hilbench_toolchain.engine import build_claw
from hilbench_toolchain.intents import reference
from hilbench_toolchain.intents.budget import choose_cuts
from hilbench_toolchain.intents.export import export_intents
from hilbench_toolchain.intents.languages import ENGLISH
from hilbench_toolchain.intents.model import Model
from hilbench_toolchain.intents.options import Options
from hilbench_toolchain.intents.pretrained import load_pretrained
from support.claw import DEVICE, HOST, Running, clawtool, replies

MIB = 2**20


def export(examples, out, *options, **environment):
    result = clawtool("export", "intents", examples, "--out", out, *options, **environment)
    assert result.returncode == 0, result.stderr
    assert out.stat().st_size <= 7.2 * MIB
    return result


def score(model, dataset):
    """How many cases there are, and the shares that are right and that are in scope."""
    cases = [row.cells for row in read_table(dataset, ["input", "expected"])]
    answers = replies(build_claw(HOST), model, [parse_marks(case["input"])[0] for case in cases])
    right = sum(answer[1] == case["expected"] for answer, case in zip(answers, cases, strict=True))
    in_scope = sum(answer[0] == "0000" for answer in answers)
    print(
        f"{len(cases)} cases: top-1 {right / len(cases):.2%}, in scope {in_scope / len(cases):.2%}"
    )
    return len(cases), right / len(cases), in_scope / len(cases)


@pytest.fixture(scope="module")
def device_model(tmp_path_factory):
    model = tmp_path_factory.mktemp("device") / "device.pcla"
    export(DEVICE / "examples.csv", model)
    return model


def test_unseen_device_phrasings_are_understood(device_model):
    _, right, in_scope = score(device_model, DEVICE / "cases.jsonl")
    assert right >= 0.93
    assert in_scope >= 0.95


def test_unrelated_requests_are_out_of_scope(device_model):
    requests = [
        "who wrote pride and prejudice",
        "give me a recipe for lasagne",
        "сколько стоит билет",
        "我想吃饺子",
    ]
    assert [reply[0] for reply in replies(build_claw(HOST), device_model, requests)] == ["0B01"] * 4


def test_memory_is_small_and_all_resident_before_ready(device_model):
    with Running(build_claw(HOST), "--weights", device_model) as engine:
        rollup = Path(f"/proc/{engine.process.pid}/smaps_rollup")
        before = int(re.search(r"Rss: *(\d+)", rollup.read_text())[1]) * 1024
        assert engine.ask("?" * 128)[:4] in ("0000", "0B01")
        after = int(re.search(r"Rss: *(\d+)", rollup.read_text())[1]) * 1024
    print(f"resident: {before:,} bytes when ready, {after:,} after the longest request")
    assert after <= 8.75 * MIB
    assert after - before <= 64 * 1024


def test_the_engine_answers_as_the_numpy_reference_does(device_model):
    model = Model(device_model)
    texts = [*(DEVICE / "requests.txt").read_text().splitlines(), "tell me a joke", "你"]
    expected = [reference.answer(model, text) for text in texts]
    assert replies(build_claw(HOST), device_model, texts) == expected
    assert {reply[0] for reply in expected} == {"0000", "0B01"}


def test_numbers_unlike_any_example_are_taken_whole(device_model):
    numbers = ["22.5", "-12", "twenty seven", "minus three", "eighteen point five"]
    requests = [f"set the heating to {number} degrees" for number in numbers]
    answers = replies(build_claw(HOST), device_model, requests)
    assert [answer[5:] for answer in answers] == [[f"temperature={n}"] for n in numbers]


def test_the_report_inspect_and_compare(device_model, tmp_path):
    again = export(DEVICE / "examples.csv", tmp_path / "m.pcla")
    assert "Training" not in again.stderr
    assert re.search(r"neurons to .* -[\d,]+ +\d+\.\d%", again.stdout)
    assert "Confused: " in again.stdout
    assert "cannot promise" in again.stdout
    assert re.search(r"Values, .* F1 [89]\d\.\d%", again.stdout)
    assert "Outside the English vocabulary" in again.stdout
    assert "door_lock\tLocking the door." in clawtool("inspect", device_model).stdout
    table = clawtool("compare", device_model, "please turn on the light").stdout
    assert len(re.findall(r"^\d +output", table, re.MULTILINE)) == 6
    assert float(re.search(r"vectors: ([\d.]+\d)", table)[1]) > 0.95
    (tmp_path / "m.pcla").write_bytes(device_model.read_bytes()[:-9] + b"x" * 9)
    assert "its checksum is wrong" in clawtool("inspect", tmp_path / "m.pcla").stderr


@pytest.mark.needs("download")
def test_a_small_budget_is_met_with_every_cut_and_the_same_bytes_each_time(tmp_path):
    (tmp_path / "e.csv").write_text(
        "text,intent,reply\nplay some music,play,\norder a pizza,eat,\n开[灯](what),light,{what}!",
        "utf-8",
    )
    (tmp_path / "h.csv").write_text("text,intent\nput a song on,play\nget me a pizza,eat", "utf-8")
    options = ["--budget", "3MB", "--held-out", tmp_path / "h.csv", "--keep", "100%"]
    options += ["--language", "en"]
    for name in "ab":
        cache = str(tmp_path / f"cache-{name}")
        result = export(tmp_path / "e.csv", tmp_path / name, *options, HILBENCH_CACHE=cache)
    for cut in ("vocabulary to", "layers to", "heads from", "neurons to"):
        assert f"{cut} " in result.stdout
    assert "on the 2 held-out examples" in result.stdout
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert 2_950_000 < (tmp_path / "a").stat().st_size <= 3_000_000
    answers = replies(build_claw(HOST), tmp_path / "a", ["put a song on", "get me a pizza", "开灯"])
    expected = [["0000", "play"], ["0000", "eat"], ["0000", "light"]]
    assert [answer[:2] for answer in answers] == expected
    assert (answers[2][2], answers[2][5:]) == ("灯!", ["what=灯"])


@pytest.mark.parametrize(
    "options", [Options(budget=500_000), Options(units=12_800, layers=6, width=1536)]
)
@pytest.mark.needs("download")
def test_a_budget_that_cannot_be_met_is_refused(options):
    with pytest.raises(UsageError, match="raise --budget"):
        choose_cuts(load_pretrained(ENGLISH, None)[0], [10] * 6, lambda units: 200_000, options)


@pytest.mark.slow
def test_encoder_that_is_not_the_pinned_one_is_refused_and_the_old_model_kept(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n")
    (tmp_path / "m.pcla").write_text("the last good model")
    options = ["--out", tmp_path / "m.pcla", "--encoder", tmp_path]
    cache = str(tmp_path / "cache")
    result = clawtool("export", "intents", DEVICE / "examples.csv", *options, HILBENCH_CACHE=cache)
    assert result.returncode == 2
    assert "vocab.txt: its sha256 is" in result.stderr
    assert (tmp_path / "m.pcla").read_text() == "the last good model"


def test_missing_extra_names_the_install_command(monkeypatch):
    def absent(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr("hilbench_toolchain.intents.export.version", absent)
    with pytest.raises(UsageError, match=r"pip install .*\[export\]"):
        export_intents(DEVICE / "examples.csv", None, None, None, Options(), print)
