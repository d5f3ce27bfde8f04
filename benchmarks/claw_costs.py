"""pico-claw's time on simulated Cortex-A7 boards and its footprint here, beside its rivals."""

import json
import platform
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import yaml
from _common import (
    MIB,
    ROOT,
    Row,
    claw_subject,
    clawtool,
    figures,
    run_checked,
    run_parts,
    run_suite,
    write_suite,
)
from _guest import COUNTING_HEADERS, Program, build_with_xnnpack, run_on
from huggingface_hub import hf_hub_download

from hilbench._record import Measurement
from hilbench._targets import find_target
from hilbench._targets.discovery import arch_of
from hilbench._targets.simulated.shipped import STORAGE
from hilbench_base.marks import format_marks
from hilbench_toolchain.compiler import compile_static
from hilbench_toolchain.engine import FLAGS, build_claw, claw_sources
from hilbench_toolchain.intents.examples import read_examples
from hilbench_toolchain.intents.model import Model

BOARDS = ("sim-h3", "sim-imx6ull")
_HERE = Path(__file__).parent
# About the mean of a request. It also fills XNNPACK's tiles of four tokens.
_TOKENS = 12
_REQUESTS = 25
_START_LIMIT = "800 ms"


def clinc150(folder: Path) -> Path:
    clawtool("data", "clinc150", "--out", folder)
    clawtool("export", "intents", folder / "train.jsonl", "--out", folder / "model.pcla")
    return folder / "model.pcla"


def _write_lab(folder: Path) -> Path:
    """Each board with no VFP, as BOARD-novfp, and with each storage, as BOARD-STORAGE."""
    changes = {"novfp": {"cpu": "cortex-a7-novfp"}} | {name: {"storage": name} for name in STORAGE}
    targets = {
        f"{board}-{name}": {"simulate": {"like": board, **change}}
        for board in BOARDS
        for name, change in changes.items()
    }
    path = folder / "lab.yaml"
    path.write_text(yaml.safe_dump({"targets": targets}))
    return path


def _with_band(time: Measurement) -> str:
    assert time.value is not None
    assert time.band
    low, high = time.band
    return f"{time.value * 1e3:.1f} ({low * 1e3:.0f} to {high * 1e3:.0f})"


def kernels(folder: Path) -> Iterator[Row]:
    """The matrices of a layer, with their weights in no cache."""
    model, lab = clinc150(folder), _write_lab(folder)
    engine = [source for source in claw_sources() if source.name != "main.c"]
    sources = [_HERE / "claw/kernels.c", *COUNTING_HEADERS, *engine]
    ours = Program(compile_static("kernels", sources, "armv7", FLAGS))
    theirs = build_with_xnnpack("xnnpack", sources, ["-DXNNPACK", *FLAGS])

    def measure(target: str, program: Program) -> list[list[int]]:
        """A row for each matrix; see claw/kernels.c."""
        output = run_on(find_target(target, lab), program, [model.name, str(_TOKENS)], [model])
        return [[int(number) for number in line.split()] for line in output.splitlines()]

    headings = "plain loop", "no VFP", "NEON", "with scaling", "XNNPACK", "with scaling / XNNPACK"
    yield f"simulated ms for {_TOKENS} tokens", *headings
    for board in BOARDS:
        tables = measure(board, ours), measure(f"{board}-novfp", ours), measure(board, theirs)
        for neon, no_vfp, xnnpack in zip(*tables, strict=True):
            rows, columns, kernel, whole, plain = neon
            _, _, dsp, _, _ = no_vfp
            _, _, rival = xnnpack
            times = (f"{time / 1e6:.2f}" for time in (plain, dsp, kernel, whole, rival))
            yield f"{board}, {rows} x {columns}", *times, f"{whole / rival:.2f}"


def queries(folder: Path) -> Iterator[Row]:
    """Whole requests from the validation split, and a warm start-up, Linux's share included."""
    path, lab = clinc150(folder), _write_lab(folder)
    model = Model(path)
    lines = (folder / "validation.jsonl").read_text().splitlines()
    texts = [json.loads(line)["text"] for line in random.Random(0).sample(lines, _REQUESTS)]
    (folder / "requests.txt").write_text("\n".join(texts))
    tokens = [len(model.vocabulary.tokenize(text)) for text in texts]
    products = fmean(map(model.products, tokens))
    scenarios = [
        {"kind": "startup", "cache": "warm", "runs": 3},
        {"kind": "latency", "requests": "requests.txt", "repeat": 1, "warmup": 1},
    ]
    suite = write_suite(folder, claw_subject(build_claw("armv7"), path), scenarios)
    workload = f"mean {fmean(tokens):.1f} tokens, {products:,.0f} products"
    yield workload, "start-up, simulated ms", "median request", "p95", "mean instructions"
    for board in BOARDS:
        for target in (board, f"{board}-novfp"):
            record = run_suite(suite, target, "--lab", lab)
            start, requests = (scenario.measurements for scenario in record.scenarios)
            times = start["startup_median"], requests["latency_p50"], requests["latency_p95"]
            (instructions,) = figures(record, "request_instructions")
            yield target, *map(_with_band, times), int(instructions)


def values(folder: Path) -> Iterator[Row]:
    """The instructions that values add: the same examples, exported with and without their marks.

    Both models have the same cuts, and every request has a value.
    """
    clawtool("data", "snips", "--out", folder)
    chinese = ROOT / "scenarios/device-zh"
    sets = {
        "Chinese device": (chinese / "examples.csv", chinese / "cases.jsonl"),
        "SNIPS": (folder / "train.jsonl", folder / "test.jsonl"),
    }
    yield "mean emulated instructions", "without values", "with values", "added"
    for name, (marked, cases) in sets.items():
        examples, _ = read_examples(marked)
        rows = [
            json.dumps({"text": format_marks(text, []), "intent": examples.intents[label]})
            for text, label, _ in examples.labelled()
        ]
        (folder / "plain.jsonl").write_text("\n".join(rows))
        texts = [text for text, _, marks in read_examples(cases)[0].labelled() if marks]
        requests = random.Random(0).sample(texts, _REQUESTS)
        (folder / "requests.txt").write_text("\n".join(requests), encoding="utf-8")
        scenario = {"kind": "latency", "requests": "requests.txt", "repeat": 1, "warmup": 1}
        counts: dict[str, list[float]] = {"qemu-a7-exact": [], "sim-h3-novfp": []}
        for source in (folder / "plain.jsonl", marked):
            model = folder / "model.pcla"
            clawtool("export", "intents", source, "--out", model, "--units=12800", "--width=896")
            suite = write_suite(folder, claw_subject(build_claw("armv7"), model), [scenario])
            for target, found in counts.items():
                record = run_suite(suite, target, "--lab", _write_lab(folder))
                found += figures(record, "request_instructions")
        for target, (without, with_) in counts.items():
            yield f"{name}, {target}", int(without), int(with_), f"{with_ / without - 1:.1%}"


def storage(folder: Path) -> Iterator[Row]:
    """Cold start-ups from each storage. A limit within the band is a skip."""
    subject, lab = claw_subject(build_claw("armv7"), clinc150(folder)), _write_lab(folder)
    limits = {"startup_max": _START_LIMIT}
    suite = write_suite(folder, subject, [{"kind": "startup", "runs": 5, "limits": limits}])
    yield "", "slowest start-up, simulated ms", "in storage", f"within {_START_LIMIT}"
    for board in BOARDS:
        for name in STORAGE:
            (scenario,) = run_suite(suite, f"{board}-{name}", "--lab", lab).scenarios
            reading = scenario.details.time_spent["startup"].storage
            slowest = _with_band(scenario.measurements["startup_max"])
            yield f"{board}, {name}", slowest, f"{reading * 1e3:.0f}", scenario.verdict


def footprint(folder: Path) -> Iterator[Row]:
    """The rival gets an environment of its own, with nothing else in it."""
    run_checked([sys.executable, "-m", "venv", folder / "venv"], 600)
    run_checked(
        [folder / "venv/bin/pip", "install", "--quiet", "onnxruntime", "tokenizers<1"], 1800
    )
    files = [
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), folder)
        for name in ("onnx/model.onnx", "tokenizer.json")
    ]
    script = (_HERE / "claw/usual_stack.py").read_text()
    (folder / "usual").write_text(f"#!{folder}/venv/bin/python\n{script}")
    requests = str(ROOT / "scenarios/device/longest.txt")
    scenarios = [
        {"kind": "startup", "cache": "warm", "runs": "10"},
        {"kind": "memory", "requests": requests},
    ]
    claw = claw_subject(build_claw(arch_of(platform.machine())), clinc150(folder))
    usual_stack = {"binary": "usual", "files": files, "ready": "^READY"}
    our_record = run_suite(write_suite(folder, claw, scenarios), "local")
    their_record = run_suite(write_suite(folder, usual_stack, scenarios), "local")
    yield "", "pico-claw", "usual stack", "ratio"
    for label, name, scale in (
        ("peak RSS, MiB", "peak_rss", 1 / MIB),
        ("model files, MiB", "files_size", 1 / MIB),
        ("warm start-up, ms", "startup_median", 1e3),
    ):
        (ours,) = figures(our_record, name)
        (theirs,) = figures(their_record, name)
        yield label, f"{ours * scale:.2f}", f"{theirs * scale:.2f}", f"{ours / theirs:.1%}"


if __name__ == "__main__":
    run_parts([kernels, queries, values, storage, footprint])
