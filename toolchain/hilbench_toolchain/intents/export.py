"""The cached front of the exporter. A repeat never imports NumPy."""

import json
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from hilbench_base.cache import cached, content_key
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError
from hilbench_base.extras import install_command
from hilbench_toolchain.intents.examples import Examples, Labelled, read_examples
from hilbench_toolchain.intents.languages import Language, detect_language
from hilbench_toolchain.intents.options import Options

_LIBRARIES = ("numpy", "scipy", "rapidfuzz", "safetensors", "huggingface-hub")


def _held_out(path: Path, examples: Examples) -> list[Labelled]:
    held_out, _ = read_examples(path)
    if unknown := sorted(set(held_out.intents) - set(examples.intents)):
        raise UsageError(
            f"{path}: the intent {unknown[0]!r} is not among the examples; "
            f"{suggest(unknown[0], examples.intents)}"
        )
    labels = [examples.intents.index(intent) for intent in held_out.intents]
    training_texts = set(examples.texts)
    pairs = [
        Labelled(text, labels[label], marks)
        for text, label, marks in held_out.labelled()
        if text not in training_texts
    ]
    if not pairs:
        raise UsageError(f"{path}: every text is also among the examples, so none is held out")
    return pairs


def export_intents(
    path: Path,
    held_out_path: Path | None,
    language: Language | None,
    encoder_folder: Path | None,
    options: Options,
    log: Callable[[str], None],
) -> tuple[Path, str]:
    """The model file, and a report on it. With no `language`, the examples decide."""
    examples, warnings = read_examples(path)
    held_out = _held_out(held_out_path, examples) if held_out_path else []
    chosen = language or detect_language(examples)
    try:
        versions = [version(name) for name in _LIBRARIES]
    except PackageNotFoundError as error:
        raise UsageError(
            f"exporting needs {error.name}, from an extra; run: {install_command('export')}"
        ) from None
    for warning in warnings:
        log(f"warning: {warning}")

    def make(folder: Path) -> None:
        from hilbench_toolchain.intents.pretrained import load_pretrained
        from hilbench_toolchain.intents.train import train

        log(
            f"Loading {chosen.encoder}, for {chosen.name} "
            f"({chosen.megabytes} MB, downloaded on first use)"
        )
        pretrained = load_pretrained(chosen, encoder_folder)
        content, report = train(examples, held_out, chosen, pretrained, options, log)
        (folder / "model.pcla").write_bytes(content)
        (folder / "report.txt").write_text("\n".join(report), encoding="utf-8")

    # Each encoder is pinned by hash in the sources, so where it is read from is no part of the key.
    here = Path(__file__).parent
    sources = [
        *sorted(here.glob("*.py")),
        here / "english_words.txt",
        here.with_name("container.py"),
    ]
    request = json.dumps([asdict(examples), held_out, chosen.name, asdict(options)])
    folder = cached("models", content_key(request, *versions, *sources), make)
    return folder / "model.pcla", (folder / "report.txt").read_text(encoding="utf-8")
