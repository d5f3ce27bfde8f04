"""`hilbench debian`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.errors import UsageError


def debian(
    packages: Annotated[list[str], typer.Argument(metavar="PACKAGE...")],
    out: Annotated[Path, typer.Option(metavar="DIR")],
    arch: Annotated[
        str,
        typer.Option(
            "--arch",
            metavar="ARCH",
            envvar="HILBENCH_ARCH",
            help="armv7 (armhf), aarch64 or x86_64.",
        ),
    ] = "armv7",
    release: Annotated[str, typer.Option(metavar="NAME")] = "bookworm",
) -> None:
    """Unpack Debian's packages for a target into a folder, with those that they depend on. It needs no root."""
    from hilbench._tools.debian_root import unpack_into
    from hilbench_base.architectures import ARCHITECTURES
    from hilbench_base.config import suggest

    if arch not in ARCHITECTURES:
        raise UsageError(f"unknown architecture {arch!r}; {suggest(arch, ARCHITECTURES)}")
    came = unpack_into(out, release, arch, packages)
    print(f"{out}: " + ", ".join(f"{package['name']} {package['version']}" for package in came))


COMMANDS = {"debian": debian}
