"""The checkout's own pytest set-up: the short option --target, and the default suite."""

import os
from pathlib import Path

from hilbench._plugin import DEFAULT_SUITE

pytest_plugins = ["pytester"]


def pytest_addoption(parser, pluginmanager):
    # pytest-embedded owns --target, and a second registration would crash pytest.
    if not pluginmanager.has_plugin("pytest_embedded"):
        parser.getgroup("hilbench").addoption(
            "--target", dest="hil_target", action="append", metavar="NAME", help="as --hil-target"
        )


def pytest_configure(config):
    suite = Path(__file__).parent / "scenarios" / "default.yaml"
    config.stash[DEFAULT_SUITE] = os.path.relpath(suite)
