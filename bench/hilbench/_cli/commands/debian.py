"""`hilbench debian`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.shared import argument, option
from hilbench_base.architectures import ARCHITECTURES
from hilbench_base.errors import UsageError

_ARCH_HELP = ", ".join(f"{name} ({each.debian})" for name, each in ARCHITECTURES.items()) + "."
_RELEASE_HELP = "By default bookworm, or trixie for riscv64."
_BARE = typer.Option("--bare", help="Leave out the shell and the other basic tools.")


def debian(
    packages: Annotated[list[str], argument("PACKAGE...")],
    out: Annotated[Path, option("--out", "DIR")],
    arch: Annotated[str, option("--arch", "ARCH", _ARCH_HELP, envvar="HILBENCH_ARCH")] = "armv7",
    release: Annotated[str | None, option("--release", "NAME", _RELEASE_HELP)] = None,
    bare: Annotated[bool, _BARE] = False,
) -> None:
    """Unpack Debian's packages for a target into a folder, with those that they depend on.

    The folder can be a subject's `root`. The command needs no privileges.
    """
    from hilbench._tools.debian_root import unpack_into
    from hilbench_base.config import suggest

    if arch not in ARCHITECTURES:
        raise UsageError(f"unknown architecture {arch!r}; {suggest(arch, ARCHITECTURES)}")
    release = ARCHITECTURES[arch].debian_release if release is None else release
    unpacked = unpack_into(out, release, arch, packages, bare=bare)
    versions = [f"{package['name']} {package['version']}" for package in unpacked]
    print(f"{out}: {', '.join(versions)}")


COMMANDS = {"debian": debian}
