"""The `clawtool` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.command_line import Commands, run_command
from hilbench_base.errors import UsageError
from hilbench_base.extras import explain_missing_extras
from hilbench_base.output import check_output
from hilbench_toolchain.cnn import commands as cnn_commands
from hilbench_toolchain.intents import commands as intents_commands
from hilbench_toolchain.terminal import FileOption, FolderOption, copy_to_output, print_status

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
intents_commands.add_commands(app, export)
cnn_commands.add_commands(export, data)


_MICROCONTROLLER = "cortex-m4"
# Typer takes an option's choices from an enum. mypy knows the members only of one written out.
ArchName = StrEnum(  # type: ignore[misc]
    "ArchName", {name: name for name in (*ARCHITECTURES, _MICROCONTROLLER)}
)
_ARCH_HELP = "The target's architecture. armv7 needs no VFP or NEON."
BuildArch = Annotated[
    ArchName, typer.Option(help=f"{_ARCH_HELP} {_MICROCONTROLLER} gets pico-cnn's library only.")
]
ProgramArch = Annotated[ArchName, typer.Option(metavar="|".join(ARCHITECTURES), help=_ARCH_HELP)]


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"clawtool {version('hilbench')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """The options that come before a command."""


@app.command()
def build(arch: BuildArch, out: FolderOption) -> None:
    """Build pico-claw and pico-cnn: static programs with their symbols, libraries and headers."""
    from hilbench_toolchain import engine

    if arch == _MICROCONTROLLER:
        print_status(f"Building pico-cnn's library for {arch}")
        _copy_into(out, engine.build_cortex_m_library(), engine.header("cnn"))
        return
    print_status(
        f"Building the engines for {arch} (the first build for an architecture also compiles musl)"
    )
    name = cast(Arch, arch.value)
    _copy_with_symbols(engine.build_claw(name), out / "pico-claw")
    _copy_with_symbols(engine.build_cnn(name), out / "pico-cnn")
    _copy_into(out, engine.build_library("claw", name), engine.header("claw"))
    _copy_into(out, engine.build_library("cnn", name), engine.header("cnn"))


@app.command()
def cc(
    arch: ProgramArch,
    out: FileOption,
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...", help="C11 files, and .o or .a files. Warnings are errors."
        ),
    ],
) -> None:
    """Build a static program from your own C files, with its symbols in FILE.debug."""
    from hilbench_toolchain.compiler import compile_with_includes, symbols_path

    if arch == _MICROCONTROLLER:
        raise UsageError(
            f"--arch {arch}: cc builds Linux programs only. Run `clawtool build --arch {arch}`,"
            " and link its library with your firmware's compiler; see docs/microcontroller.md"
        )
    check_output(out, sources)
    check_output(symbols_path(out), sources)
    print_status(f"Building {out.name} for {arch}")
    program = compile_with_includes("program", sources, cast(Arch, arch.value))
    _copy_with_symbols(program, out)


def _copy_into(folder: Path, *products: Path) -> None:
    for product in products:
        copy_to_output(product, folder / product.name)


def _copy_with_symbols(program: Path, out: Path) -> None:
    from hilbench_toolchain.compiler import symbols_path

    copy_to_output(program, out, executable=True)
    copy_to_output(symbols_path(program), symbols_path(out))


@app.command()
def inspect(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A .pcla or .pcnn file.")],
) -> None:
    """Check a model file and describe it."""
    from hilbench_toolchain.cnn.inspect import describe as describe_cnn
    from hilbench_toolchain.container import read_model_file
    from hilbench_toolchain.intents.inspect import describe
    from hilbench_toolchain.intents.model import Model

    if read_model_file(model).startswith(b"PCNN"):
        print(describe_cnn(model))
    else:
        print(*describe(Model(model)), sep="\n")


@data.command(
    help="150 intents (Larson et al. 2019, CC BY 3.0), "
    "from $HILBENCH_DATA/clinc150 or else from GitHub."
)
def clinc150(out: FolderOption) -> None:
    from hilbench_toolchain.clinc150 import write_clinc150

    for path, rows in write_clinc150(out).items():
        print(f"{path}: {rows:,} rows")


@data.command(
    help="7 intents with values (Coucke et al. 2018, CC0), "
    "from $HILBENCH_DATA/snips or else from GitHub."
)
def snips(out: FolderOption) -> None:
    from hilbench_toolchain.snips import write_snips

    for path, rows in write_snips(out).items():
        print(f"{path}: {rows:,} rows")


def main() -> None:
    run_command(explain_missing_extras()(app), lambda message: print_status(f"clawtool: {message}"))
