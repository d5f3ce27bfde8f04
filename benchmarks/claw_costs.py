"""pico-claw's instructions on an emulated Cortex-A7, and its footprint on this machine, each beside its rival."""

import json
import platform
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from _common import ROOT, Row, clawtool, figures, run_parts, run_suite, write_suite
from _guest import Program, build_with_xnnpack, run_on
from huggingface_hub import hf_hub_download

from hilbench._targets.discovery import arch_of
from hilbench_toolchain.compiler import compile_static
from hilbench_toolchain.engine import FLAGS, build_claw, claw_sources
from hilbench_toolchain.intents.model import Model
from hilbench_toolchain.intents.vocabulary import Vocabulary

NEON, NO_VFP = "qemu-a7-exact", "qemu-a7-novfp-exact"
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
    sources = [
        _HERE / "claw/kernels.c",
        _HERE / "counting.h",
        *(it for it in claw_sources() if it.name != "main.c"),
    ]
    ours = Program(compile_static("kernels", sources, "armv7", FLAGS))
    theirs = build_with_xnnpack("xnnpack", sources, ["-DXNNPACK", *FLAGS])
    neon, no_vfp, xnnpack = (
        np.loadtxt(
            run_on(target, program, [model.name, str(_TOKENS)], [model]).splitlines(), np.int64
        ).tolist()
        for target, program in ((NEON, ours), (NO_VFP, ours), (NEON, theirs))
    )
    yield (
        f"{_TOKENS} tokens",
        "plain loop",
        "no VFP",
        "NEON",
        "with scaling",
        "XNNPACK",
        "NEON / XNNPACK",
    )
    for (rows, columns, kernel, whole, plain), (*_, dsp, _, _), (*_, rival) in zip(
        neon, no_vfp, xnnpack, strict=True
    ):
        yield f"{rows} x {columns}", plain, dsp, kernel, whole, rival, f"{kernel / rival:.2f}"


def queries(folder: Path) -> Iterator[Row]:
    """Whole requests from the validation split, and the whole start-up, with the kernel's share of each."""
    path = clinc150(folder)
    model, lines = Model(path), (folder / "validation.jsonl").read_text().splitlines()
    texts = [json.loads(line)["text"] for line in random.Random(0).sample(lines, 60)]
    (folder / "requests.txt").write_text("\n".join(texts))
    tokens = [len(Vocabulary(model.units).tokenize(text)) for text in texts]
    products = fmean(map(model.products, tokens))
    scenarios = [{"kind": "startup", "cache": "warm", "runs": 3}]
    scenarios += [{"kind": "latency", "requests": "requests.txt", "repeat": 1, "warmup": 1}]
    yield (
        f"{fmean(tokens):.1f} tokens, {products:,.0f} products",
        "start-up",
        "request",
        "for each product",
    )
    for target in (NEON, NO_VFP):
        record = run_suite(
            write_suite(folder, _subject(build_claw("armv7"), path), scenarios), target
        )
        (start,), (request,) = (
            figures(record, "startup_instructions"),
            figures(record, "request_instructions"),
        )
        yield target, int(start), int(request), f"{request / products:.3f}"


def footprint(folder: Path) -> Iterator[Row]:
    """The rival gets an environment of its own, with nothing else in it."""
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True, timeout=600)
    install = [f"{folder}/venv/bin/pip", "install", "--quiet", "onnxruntime", "tokenizers<1"]
    subprocess.run(install, check=True, capture_output=True, timeout=1800)
    files = [
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), folder)
        for name in ("onnx/model.onnx", "tokenizer.json")
    ]
    (folder / "usual").write_text(
        f"#!{folder}/venv/bin/python\n{(_HERE / 'claw/usual_stack.py').read_text()}"
    )
    requests = str(ROOT / "scenarios/device/longest.txt")
    scenarios = [
        {"kind": "startup", "cache": "warm", "runs": "10"},
        {"kind": "memory", "requests": requests},
    ]
    ours, theirs = (
        run_suite(write_suite(folder, subject, scenarios), "local")
        for subject in (
            _subject(build_claw(arch_of(platform.machine())), clinc150(folder)),
            {"binary": "usual", "files": files, "ready": "^READY"},
        )
    )
    yield "", "pico-claw", "usual stack", "ratio"
    for label, name, scale in (
        ("peak RSS, MiB", "peak_rss", 2**-20),
        ("model files, MiB", "files_size", 2**-20),
        ("warm start-up, ms", "startup_median", 1e3),
    ):
        (mine,), (other,) = figures(ours, name), figures(theirs, name)
        yield label, f"{mine * scale:.2f}", f"{other * scale:.2f}", f"{mine / other:.1%}"


if __name__ == "__main__":
    run_parts([kernels, queries, footprint])
