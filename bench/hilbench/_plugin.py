"""The pytest plugin's entry point. It loads in every pytest run, so it does nothing until a target is named."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench")
    group.addoption(
        "--hil-target",
        action="append",
        metavar="NAME",
        help="where scenarios run: qemu-a7, local, ssh://USER@HOST, or a name or tag in the lab file; it may repeat",
    )
    group.addoption("--hil-lab", metavar="FILE", help="the lab file (default: $HILBENCH_LAB, or lab.yaml)")
    group.addoption("--hil-suite", metavar="FILE", help="the suite whose scenarios `hil_scenario` takes in turn")
    group.addoption("--hil-out", metavar="DIR", help="where results go (default: hil-results/TARGET)")
    group.addoption("--hil-baseline", metavar="DIR", help="an earlier run's results; a regression against them fails")
    group.addoption("--hil-threshold", metavar="PERCENT", help="the least change that is a regression")
    group.addoption("--hil-sign-key", metavar="FILE", help="an SSH key to sign the results with")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.hil_target:
        from hilbench._pytest_run import register

        register(config)


def pytest_collection_finish(session: pytest.Session) -> None:
    # An error and not a skip, since a run that measured nothing must not exit 0.
    if not session.config.option.hil_target and any(
        name in getattr(item, "fixturenames", ()) for item in session.items for name in ("hil_scenario", "hil_target")
    ):
        raise pytest.UsageError("these tests need a target; add --hil-target qemu-a7, or another")
