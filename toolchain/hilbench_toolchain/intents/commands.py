"""clawtool's commands for pico-claw's models."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.errors import UsageError
from hilbench_base.output import check_output
from hilbench_toolchain.intents.options import KEPT_PERCENT, MAX_LAYERS, Options
from hilbench_toolchain.terminal import FileOption, copy_to_output, print_status

_CUTS = "Cuts (by default, the mildest that meet the budget)"
_COMPARE_HELP = (
    "Run requests through the integer model and the float one, "
    "and show where they part, layer by layer."
)
EncoderOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="A copy of the pretrained encoder, to use instead of downloading it."
    ),
]


def add_commands(app: typer.Typer, export: typer.Typer) -> None:
    export.command()(intents)
    app.command(help=_COMPARE_HELP)(compare)


def intents(
    examples: Annotated[
        Path,
        typer.Argument(
            help="CSV, JSONL or YAML with text, intent and optionally reply; or Rasa's nlu.yml."
        ),
    ],
    out: FileOption,
    language: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="english, chinese (which is also for mixed examples) or auto."
        ),
    ] = "auto",
    encoder: EncoderOption = None,
    held_out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="More examples, only to measure on and to set the threshold."
        ),
    ] = None,
    keep: Annotated[
        str,
        typer.Option(
            metavar="PERCENT",
            help="The in-scope requests that the threshold keeps; 100% turns it off.",
        ),
    ] = f"{KEPT_PERCENT:g}%",
    budget: Annotated[
        str, typer.Option(metavar="SIZE", help="The largest that the file may be.")
    ] = "7.2 MiB",
    units: Annotated[
        int | None,
        typer.Option(min=1000, max=25_000, help="Units of vocabulary.", rich_help_panel=_CUTS),
    ] = None,
    layers: Annotated[
        int | None, typer.Option(min=1, max=MAX_LAYERS, help="Layers.", rich_help_panel=_CUTS)
    ] = None,
    prune_heads: Annotated[
        bool | None,
        typer.Option(
            "--prune-heads/--keep-heads", help="Remove the weak heads.", rich_help_panel=_CUTS
        ),
    ] = None,
    width: Annotated[
        int | None,
        typer.Option(
            min=64, max=1536, help="Neurons in each feed-forward layer.", rich_help_panel=_CUTS
        ),
    ] = None,
) -> None:
    """Train on example phrases, write a .pcla file for pico-claw, and say what each cut cost."""
    from hilbench_base.units import parse_quantity
    from hilbench_toolchain.intents.export import export_intents
    from hilbench_toolchain.intents.languages import parse_language

    try:
        size = int(parse_quantity(budget, "bytes"))
        kept_share = parse_quantity(keep, "ratio")
    except ValueError as error:
        raise UsageError(f"--budget or --keep: {error}") from None
    if width and width % 4:
        raise UsageError("--width: must be a multiple of 4")
    check_output(out, [examples, held_out or examples])
    options = Options(size, units, layers, prune_heads, width, 100 * kept_share)
    model, report = export_intents(
        examples, held_out, parse_language(language), encoder, options, print_status
    )
    print(report)
    copy_to_output(model, out)


def compare(
    model: Annotated[Path, typer.Argument(metavar="MODEL.pcla")],
    texts: Annotated[list[str], typer.Argument(metavar="TEXT...")],
    encoder: EncoderOption = None,
) -> None:
    from hilbench_toolchain.intents.inspect import compare_with_float, language_of
    from hilbench_toolchain.intents.model import Model
    from hilbench_toolchain.intents.pretrained import load_pretrained

    stored = Model(model)
    language = language_of(stored)
    original, vocabulary = load_pretrained(language, encoder)
    is_cut_from_it = (
        stored.hidden == original.embeddings.shape[1]
        and 0 < len(stored.layers) <= len(original.layers)
        and set(stored.units) <= set(vocabulary.units)
    )
    if not is_cut_from_it:
        raise UsageError(
            f"{model}: was not made from {language.encoder}, so there is nothing to compare it with"
        )
    print(*compare_with_float(stored, original, vocabulary, texts), sep="\n")
