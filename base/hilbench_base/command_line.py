"""How `hilbench` and `clawtool` end.

Python and Typer exit 1 on what they do not expect, and 1 blames the subject.
"""

import sys
from collections.abc import Callable
from typing import Any

from typer.core import TyperGroup

from hilbench_base.errors import BenchError, HilbenchError, as_bench_errors
from hilbench_base.streams import tolerant_streams


class Commands(TyperGroup):
    """Hides a broken pipe or an early end of file from Typer, which would blame the terminal."""

    def invoke(self, ctx: Any) -> Any:
        with as_bench_errors():
            return super().invoke(ctx)


def run_command(command: Callable[[], object], print_error: Callable[[str], None]) -> None:
    with tolerant_streams():
        try:
            with as_bench_errors():
                try:
                    command()
                finally:
                    sys.stdout.flush()
        except HilbenchError as error:
            print_error(str(error))
            sys.exit(error.exit_code)
        except Exception as bug:
            sys.excepthook(type(bug), bug, bug.__traceback__)
            sys.exit(BenchError.exit_code)
