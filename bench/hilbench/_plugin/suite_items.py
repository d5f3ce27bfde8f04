"""The test that runs --hil-suite where none of the user's takes `hil_scenario`."""

from pathlib import Path
from types import ModuleType

import pytest

from hilbench.fixtures import ScenarioFixture


def scenario(hil_scenario: ScenarioFixture) -> None:
    hil_scenario.run()


def collect_suite(session: pytest.Session, suite: Path) -> list[pytest.Item]:
    """Items such as `suite.yaml::scenario[cold-start]`."""
    vars(scenario)["__test__"] = True  # whatever names the project's `python_functions` allows
    module = ModuleType(suite.stem)
    vars(module)["scenario"] = scenario
    collector = pytest.Module.from_parent(session, path=suite.absolute(), nodeid=suite.name)
    collector.obj = module
    return list(session.genitems(collector))
