"""The end of a pytest run: each target's table, and an exit code that is 0 only if every record is a pass."""

import shutil
import sys
from io import StringIO

import pytest
from rich.console import Console

from hilbench._run.summary import RunSummary
from hilbench_base.errors import BenchError


class TerminalSummary:
    """Registered in the process that has the terminal."""

    def __init__(self, outcomes: RunSummary) -> None:
        self._outcomes = outcomes

    def pytest_internalerror(self) -> None:
        self._outcomes.error_codes.add(BenchError.exit_code)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if code := self._outcomes.exit_code():
            session.exitstatus = code

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._outcomes.folders:
            page = StringIO()
            width = shutil.get_terminal_size((120, 0)).columns
            console = Console(
                file=page,
                width=width,
                force_terminal=terminalreporter.hasmarkup and sys.stdout.isatty(),
            )
            self._outcomes.show(console)
            terminalreporter.section("hilbench")
            terminalreporter.write(page.getvalue())
