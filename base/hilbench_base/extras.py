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
    wanted = [f"hilbench[{extra}]"]
    if origin.get("dir_info", {}).get("editable"):
        wanted = [
            "-e",
            f"{urllib.parse.unquote(urllib.parse.urlsplit(origin['url']).path)}[{extra}]",
        ]
    elif control := origin.get("vcs_info"):
        url = origin["url"].replace(
            "file:///", "file://localhost/"
        )  # pip 23 refuses it with no host
        wanted[0] += f" @ {control['vcs']}+{url}@{control['commit_id']}"
    elif origin:
        wanted[0] += f" @ {origin['url']}"
    return shlex.join([sys.executable, "-m", "pip", "install", *wanted])


@contextlib.contextmanager
def naming_extras() -> Iterator[None]:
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
