"""The `hilbench` command."""

import signal
from typing import Annotated

import typer

from hilbench._cli.shared import print_error, print_progress
from hilbench_base.command_line import Commands, run_command
from hilbench_base.progress import progress_to
from hilbench_base.registry import collect

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"hilbench {version('hilbench')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
)


@app.callback()
def _hilbench(version: Annotated[bool, _VERSION] = False) -> None:
    """Will this binary hold up on that board?"""


for _name, _command in collect("hilbench._cli.commands", "COMMANDS").items():
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command(_name)(_command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_to(print_progress):
        run_command(app, print_error)
