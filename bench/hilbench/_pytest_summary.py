"""The end of a pytest run: each target's table, and an exit code that is 0 only if every record is a pass."""

import shutil
import sys
from io import StringIO
from pathlib import Path

import pytest
from rich.console import Console

from hilbench._outcomes import exit_code, print_outcomes


class Summary:
    def __init__(self) -> None:
        self.folders: dict[str, Path] = {}

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if code := exit_code(self.folders):
            session.exitstatus = code

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.folders:
            page = StringIO()
            width = shutil.get_terminal_size((120, 0)).columns
            console = Console(file=page, width=width, force_terminal=terminalreporter.hasmarkup and sys.stdout.isatty())
            print_outcomes(self.folders, console)
            terminalreporter.section("hilbench")
            terminalreporter.write(page.getvalue())
