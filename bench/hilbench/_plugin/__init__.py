"""The pytest plugin's entry point. It loads in every pytest run, so it does nothing until a target is named."""

import contextlib
import sys
from collections.abc import Generator

import pytest

# A conftest.py may set it. Unlike --hil-suite, it runs only where a test takes `hil_scenario`.
DEFAULT_SUITE = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench")
    group.addoption(
        "--hil-target",
        action="append",
        metavar="NAME",
        help="where scenarios run: qemu-a7, local, ssh://USER@HOST, or a name or tag in the lab file; it may repeat",
    )
    group.addoption(
        "--hil-lab", metavar="FILE", help="the lab file (default: $HILBENCH_LAB, or lab.yaml)"
    )
    group.addoption(
        "--hil-suite",
        metavar="FILE",
        help="a suite to run, through `hil_scenario` if a test takes it",
    )
    group.addoption(
        "--hil-out", metavar="DIR", help="where results go (default: hil-results/TARGET)"
    )
    group.addoption(
        "--hil-baseline",
        metavar="DIR",
        help="an earlier run's results; a regression against them fails",
    )
    group.addoption(
        "--hil-threshold", metavar="PERCENT", help="the least change that is a regression"
    )
    group.addoption("--hil-sign-key", metavar="FILE", help="an SSH key to sign the results with")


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
    # In `addopts` it may stand ready for the runs that do name a target.
    is_typed = any(
        str(word).partition("=")[0] == "--hil-suite"
        for word in session.config.invocation_params.args
    )
    if is_typed and not session.config.option.hil_target:
        from hilbench._plugin.refusal import refusal

        raise refusal("--hil-suite needs a target; add --hil-target qemu-a7, or another")


def pytest_collection_finish(session: pytest.Session) -> None:
    # An error and not a skip, since a run that measured nothing must not exit 0.
    if not session.config.option.hil_target and any(
        name in getattr(item, "fixturenames", ())
        for item in session.items
        for name in ("hil_scenario", "hil_target")
    ):
        from hilbench._plugin.refusal import refusal

        raise refusal("these tests need a target; add --hil-target qemu-a7, or another")
