"""The pytest plugin's entry point.

It loads in every pytest run, so it imports and does nothing more until a target is named.
"""

import contextlib
import sys
from collections.abc import Generator
from typing import NoReturn

import pytest

# A conftest.py may set it. Unlike --hil-suite, it runs only where a test takes `hil_scenario`.
DEFAULT_SUITE = pytest.StashKey[str]()

_TARGET_HELP = (
    "where scenarios run: qemu-a7, local, ssh://USER@HOST, or a name or tag in the lab file;"
    " it may repeat"
)
_OPTIONS = [
    ("--hil-lab", "FILE", "the lab file (default: $HILBENCH_LAB, or lab.yaml)"),
    ("--hil-suite", "FILE", "a suite to run, through `hil_scenario` if a test takes it"),
    ("--hil-out", "DIR", "where results go (default: hil-results/TARGET)"),
    ("--hil-baseline", "DIR", "an earlier run's results; a regression against them fails"),
    ("--hil-threshold", "PERCENT", "the least change that is a regression"),
    ("--hil-label", "TEXT", "names the build (default: the git commit of the suite or the tests)"),
    ("--hil-sign-key", "FILE", "an SSH key to sign the results with"),
]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench")
    group.addoption("--hil-target", action="append", metavar="NAME", help=_TARGET_HELP)
    for option, metavar, text in _OPTIONS:
        group.addoption(option, metavar=metavar, help=text)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    with contextlib.ExitStack() as stack:
        if config.option.hil_target:
            from hilbench_base.streams import tolerant_streams

            stack.enter_context(tolerant_streams())
        try:
            return (yield)
        except pytest.UsageError as error:
            from hilbench._plugin.refusal import exit_code_of, is_refusal

            if not (config.option.hil_target or is_refusal(error)):
                raise
            for message in error.args:
                print(f"ERROR: {message}", file=sys.stderr)
            return exit_code_of(error)


def pytest_configure(config: pytest.Config) -> None:
    if config.option.hil_target:
        from hilbench._plugin.session import register

        register(config, DEFAULT_SUITE)


def pytest_sessionstart(session: pytest.Session) -> None:
    # In `addopts`, the option may stand ready for the runs that do name a target.
    typed_options = [str(arg).partition("=")[0] for arg in session.config.invocation_params.args]
    if "--hil-suite" in typed_options and not session.config.option.hil_target:
        _refuse_without_target("--hil-suite needs a target")


def pytest_collection_finish(session: pytest.Session) -> None:
    if session.config.option.hil_target:
        return
    for item in session.items:
        fixtures = getattr(item, "fixturenames", ())
        if "hil_scenario" in fixtures or "hil_target" in fixtures:
            _refuse_without_target("these tests need a target")


def _refuse_without_target(problem: str) -> NoReturn:
    """An error and not a skip, since a run that measured nothing must not exit 0."""
    from hilbench._plugin.refusal import refusal

    raise refusal(f"{problem}; add --hil-target qemu-a7, or another")
