"""The end of a pytest run: each target's table, and an exit code that is 0 only if all passed."""

import shutil
import sys
from io import StringIO

import pytest
from rich.console import Console

from hilbench._run.summary import RunSummary
from hilbench_base.errors import BenchError

_WIDTH_WITHOUT_TERMINAL = 120


class TerminalSummary:
    """The hooks of the process that has the terminal."""

    def __init__(self, summary: RunSummary) -> None:
        self._summary = summary

    def pytest_internalerror(self) -> None:
        self._summary.error_codes.add(BenchError.exit_code)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if code := self._summary.exit_code():
            session.exitstatus = code

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._summary.folders:
            return
        text = StringIO()
        width = shutil.get_terminal_size((_WIDTH_WITHOUT_TERMINAL, 0)).columns
        has_colour = terminalreporter.hasmarkup and sys.stdout.isatty()
        self._summary.show(Console(file=text, width=width, force_terminal=has_colour))
        terminalreporter.section("hilbench")
        terminalreporter.write(text.getvalue())
