"""clawtool's commands for pico-cnn's models and data."""

import math
from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.errors import UsageError
from hilbench_base.output import check_output, write_output
from hilbench_toolchain.terminal import FolderOption

_KERAS = "Quantising a Keras model"
_SOURCES = "from $HILBENCH_DATA or else from GitHub"
_MNIST_HELP = f"The MNIST test digits and Sipeed's TinyMaix models for them, {_SOURCES}."
_MLPERF_TINY_HELP = f"MLPerf Tiny's ResNet-8 and keyword models with seeded inputs, {_SOURCES}."


def add_commands(export: typer.Typer, data: typer.Typer) -> None:
    export.command()(cnn)
    data.command(help=_MNIST_HELP)(mnist)
    data.command(help=_MLPERF_TINY_HELP)(mlperf_tiny)


def cnn(
    model: Annotated[Path, typer.Argument(help="An int8 .tflite file, or a float Keras .h5 file.")],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="The .pcnn file, or NAME.h for the same as a C array."),
    ],
    calibrate: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Sample inputs, in an .npy, .npz or IDX file.",
            rich_help_panel=_KERAS,
        ),
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The array to take from an .npz file.", rich_help_panel=_KERAS
        ),
    ] = None,
    samples: Annotated[
        int,
        typer.Option(metavar="N", min=1, help="Calibrate on the first N.", rich_help_panel=_KERAS),
    ] = 500,
    divide_by: Annotated[
        float,
        typer.Option(
            metavar="X",
            help="255, if the model takes pixel/255 of stored pixels.",
            rich_help_panel=_KERAS,
        ),
    ] = 1,
    max_error: Annotated[
        float,
        typer.Option(
            metavar="PERCENT",
            help="A layer that alone moves the output by more than this stays at 16 bits.",
            rich_help_panel=_KERAS,
        ),
    ] = 5,
    wide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LAYER",
            help="Keep this layer at 16 bits. May be repeated.",
            rich_help_panel=_KERAS,
        ),
    ] = None,
) -> None:
    """Write a model for pico-cnn, as a .pcnn file or as a C header."""
    from hilbench_toolchain.cnn.c_array import c_name, write_header
    from hilbench_toolchain.cnn.export import Calibration, export_cnn
    from hilbench_toolchain.cnn.inspect import parse_contents, summary

    if not 0 < divide_by < math.inf:
        raise UsageError("--divide-by: must be a number above 0")
    if not max_error >= 0:
        raise UsageError("--max-error: must be a percentage of 0 or more")
    if out.suffix in (".c", ".cc", ".cpp"):
        raise UsageError(f"--out: a C array is written as a header; give {out.with_suffix('.h')}")
    check_output(out, [model, calibrate or model])
    calibration = None
    if calibrate:
        calibration = Calibration(calibrate, key, samples, divide_by, max_error / 100, wide or ())
    exported = export_cnn(model, calibration, print)
    contents = parse_contents(exported, out)
    name = c_name(out.stem)
    is_header = out.suffix == ".h"
    write_output(out, write_header(name, exported, contents).encode() if is_header else exported)
    print(summary(out, contents))
    if is_header:
        print(f"  in C    {name}_pcnn, with an arena of {name.upper()}_ARENA_SIZE")


def mnist(out: FolderOption) -> None:
    from hilbench_toolchain.cnn.data import write_mnist

    print(*write_mnist(out), sep="\n")


def mlperf_tiny(out: FolderOption) -> None:
    from hilbench_toolchain.cnn.data import write_mlperf_tiny

    print(*write_mlperf_tiny(out), sep="\n")
