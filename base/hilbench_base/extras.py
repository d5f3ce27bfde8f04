"""The optional parts of the distribution, and the command that installs each."""

import contextlib
import json
import shlex
import sys
import urllib.parse
from collections.abc import Iterator
from typing import NamedTuple

from hilbench_base.errors import UsageError


class Extra(NamedTuple):
    """An optional group of dependencies: what it is for, and the modules that it brings."""

    purpose: str
    modules: tuple[str, ...]


EXTRAS = {
    "export": Extra("exporting a model", ("h5py", "huggingface_hub", "safetensors", "tflite")),
    "pdf": Extra("a PDF", ("weasyprint",)),
    "labgrid": Extra("a labgrid target", ("labgrid",)),
}


def install_command(extra: str) -> str:
    """For this Python, and from wherever hilbench itself came: a wheel, a git URL or a checkout."""
    from importlib.metadata import distribution

    origin = json.loads(distribution("hilbench").read_text("direct_url.json") or "{}")
    requirement = f"hilbench[{extra}]"
    if origin.get("dir_info", {}).get("editable"):
        checkout = urllib.parse.unquote(urllib.parse.urlsplit(origin["url"]).path)
        arguments = ["-e", f"{checkout}[{extra}]"]
    elif vcs := origin.get("vcs_info"):
        # pip 23 refuses a file URL with no host.
        url = origin["url"].replace("file:///", "file://localhost/")
        arguments = [f"{requirement} @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    elif origin:
        arguments = [f"{requirement} @ {origin['url']}"]
    else:
        arguments = [requirement]
    return shlex.join([sys.executable, "-m", "pip", "install", *arguments])


@contextlib.contextmanager
def explain_missing_extras() -> Iterator[None]:
    """Turns the failed import of an extra's module into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        for name, extra in EXTRAS.items():
            if (error.name or "").partition(".")[0] in extra.modules:
                raise UsageError(
                    f"{extra.purpose} needs the `{name}` extra; run: {install_command(name)}"
                ) from None
        raise
