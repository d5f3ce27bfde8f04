"""The `hilbench` command."""

import signal

import typer

from hilbench._commands.shared import complain, say
from hilbench._progress import progress_to
from hilbench._registry import collect
from hilbench_toolchain._command_line import Commands, run_command

app = typer.Typer(
    cls=Commands,
    help="Will this binary hold up on that board?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for _name, _command in collect("hilbench._commands", "COMMANDS").items():
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command(_name)(_command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_to(say):
        run_command(app, complain)
