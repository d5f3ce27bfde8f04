"""pico-claw's instructions on an emulated Cortex-A7 and its footprint here, beside its rivals."""

import json
import platform
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from _common import (
    MIB,
    ROOT,
    Row,
    clawtool,
    figures,
    run_checked,
    run_parts,
    run_suite,
    write_suite,
)
from _guest import Program, build_with_xnnpack, run_on
from huggingface_hub import hf_hub_download

from hilbench._targets.discovery import arch_of
from hilbench_toolchain.compiler import compile_static
from hilbench_toolchain.engine import FLAGS, build_claw, claw_sources
from hilbench_toolchain.intents.model import Model
from hilbench_toolchain.intents.vocabulary import Vocabulary

NEON = "qemu-a7-exact"
NO_VFP = "qemu-a7-novfp-exact"
_HERE = Path(__file__).parent
_TOKENS = 11


def clinc150(folder: Path) -> Path:
    clawtool("data", "clinc150", "--out", folder)
    clawtool("export", "intents", folder / "train.jsonl", "--out", folder / "model.pcla")
    return folder / "model.pcla"


def _subject(binary: Path, model: Path) -> dict[str, object]:
    return {
        "binary": str(binary),
        "files": str(model),
        "args": ["--weights", model.name],
        "ready": "^READY",
    }


def kernels(folder: Path) -> Iterator[Row]:
    model = clinc150(folder)
    engine = [source for source in claw_sources() if source.name != "main.c"]
    sources = [_HERE / "claw/kernels.c", _HERE / "counting.h", *engine]
    ours = Program(compile_static("kernels", sources, "armv7", FLAGS))
    theirs = build_with_xnnpack("xnnpack", sources, ["-DXNNPACK", *FLAGS])

    def count(target: str, program: Program) -> list[list[int]]:
        """A row for each matrix; see claw/kernels.c."""
        output = run_on(target, program, [model.name, str(_TOKENS)], [model])
        return [[int(number) for number in line.split()] for line in output.splitlines()]

    counts = zip(count(NEON, ours), count(NO_VFP, ours), count(NEON, theirs), strict=True)
    headings = "plain loop", "no VFP", "NEON", "with scaling", "XNNPACK", "NEON / XNNPACK"
    yield f"{_TOKENS} tokens", *headings
    for neon, no_vfp, xnnpack in counts:
        rows, columns, kernel, whole, plain = neon
        _, _, dsp, _, _ = no_vfp
        _, _, rival = xnnpack
        yield f"{rows} x {columns}", plain, dsp, kernel, whole, rival, f"{kernel / rival:.2f}"


def queries(folder: Path) -> Iterator[Row]:
    """Whole requests from the validation split, and the whole start-up, Linux's share included."""
    path = clinc150(folder)
    model = Model(path)
    lines = (folder / "validation.jsonl").read_text().splitlines()
    texts = [json.loads(line)["text"] for line in random.Random(0).sample(lines, 60)]
    (folder / "requests.txt").write_text("\n".join(texts))
    tokens = [len(Vocabulary(model.units).tokenize(text)) for text in texts]
    products = fmean(map(model.products, tokens))
    scenarios = [
        {"kind": "startup", "cache": "warm", "runs": 3},
        {"kind": "latency", "requests": "requests.txt", "repeat": 1, "warmup": 1},
    ]
    suite = write_suite(folder, _subject(build_claw("armv7"), path), scenarios)
    workload = f"{fmean(tokens):.1f} tokens, {products:,.0f} products"
    yield workload, "start-up", "request", "for each product"
    for target in (NEON, NO_VFP):
        record = run_suite(suite, target)
        (start,) = figures(record, "startup_instructions")
        (request,) = figures(record, "request_instructions")
        yield target, int(start), int(request), f"{request / products:.3f}"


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
    claw = _subject(build_claw(arch_of(platform.machine())), clinc150(folder))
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
    run_parts([kernels, queries, footprint])
