"""The `hilbench` command."""

import signal
import sys

import typer

from hilbench._commands.shared import complain, say
from hilbench._progress import progress_to
from hilbench._registry import collect
from hilbench_toolchain._errors import BenchError, HilbenchError

app = typer.Typer(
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
    try:
        with progress_to(say):
            app()
    except HilbenchError as error:
        complain(str(error))
        sys.exit(error.exit_code)
    except Exception as error:
        # Python's own exit code, 1, would blame the subject.
        if isinstance(error, OSError):
            complain(str(error))
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(BenchError.exit_code)
