"""The `clawtool` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.command_line import Commands, run_command
from hilbench_base.extras import naming_extras
from hilbench_base.output import check_output
from hilbench_toolchain.cnn import commands as cnn_commands
from hilbench_toolchain.intents.commands import add_commands
from hilbench_toolchain.terminal import FileOption, FolderOption, deliver, say

app = typer.Typer(
    cls=Commands,
    help="Build the engines, export their models and fetch public data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
export = typer.Typer(help="Make a model file for an engine.", no_args_is_help=True)
data = typer.Typer(
    help="Fetch a public data set and write it as the tools read it.", no_args_is_help=True
)
app.add_typer(export, name="export")
app.add_typer(data, name="data")
add_commands(app, export)
cnn_commands.add_commands(export, data)


class ArchName(StrEnum):
    ARMV7 = "armv7"
    AARCH64 = "aarch64"
    X86_64 = "x86_64"


ArchOption = Annotated[
    ArchName, typer.Option(help="The target's architecture. armv7 needs no VFP or NEON.")
]


@app.command()
def build(arch: ArchOption, out: FolderOption) -> None:
    """Build a static pico-claw and pico-cnn."""
    from hilbench_toolchain.engine import build_claw, build_cnn

    say(f"Building the engines for {arch} (the first build for an architecture also compiles musl)")
    deliver(build_claw(arch.value), out / "pico-claw", executable=True)
    deliver(build_cnn(arch.value), out / "pico-cnn", executable=True)


@app.command()
def cc(
    arch: ArchOption,
    out: FileOption,
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="C11 files. Warnings are errors.")
    ],
) -> None:
    """Build a static program from your own C files."""
    from hilbench_toolchain.compiler import compile_with_includes

    check_output(out, sources)
    say(f"Building {out.name} for {arch}")
    deliver(compile_with_includes("program", sources, arch.value), out, executable=True)


@app.command()
def inspect(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A .pcla or .pcnn file.")],
) -> None:
    """Check a model file and describe it."""
    from hilbench_toolchain.cnn.inspect import describe as describe_cnn
    from hilbench_toolchain.container import read_model_file
    from hilbench_toolchain.intents.inspect import describe
    from hilbench_toolchain.intents.model import Model

    is_cnn = read_model_file(model).startswith(b"PCNN")
    print(describe_cnn(model) if is_cnn else "\n".join(describe(Model(model))))


@data.command()
def clinc150(out: FolderOption) -> None:
    """150 intents (Larson et al. 2019, CC BY 3.0), from $HILBENCH_DATA/clinc150 or else from GitHub."""
    from hilbench_toolchain.clinc150 import write_clinc150

    for path, rows in write_clinc150(out).items():
        print(f"{path}: {rows:,} rows")


def main() -> None:
    run_command(naming_extras()(app), lambda message: say(f"clawtool: {message}"))
