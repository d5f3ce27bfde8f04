"""One start before the run, for a program that was built for more than the target's CPU has.

Such a program may ask the CPU first and run well, so only its death proves that it cannot.
"""

import dataclasses
from collections.abc import Sequence

from hilbench._probe.link import LinkError
from hilbench._probe.script import Tracing
from hilbench._record.crash import Crash
from hilbench._scenarios.kinds.base import Scenario, ScenarioWithRequests
from hilbench._subject.conversation import Conversation
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.errors import BenchError

_LONGEST_WAIT = 30  # seconds


def _first_request(scenario: Scenario) -> list[str]:
    return scenario.read_requests()[:1] if isinstance(scenario, ScenarioWithRequests) else []


def scenario_to_try(scenarios: Sequence[Scenario]) -> Scenario | None:
    """The first with a request, or else the first whose subject can be started without one."""
    asking = (scenario for scenario in scenarios if _first_request(scenario))
    others = (scenario for scenario in scenarios if not scenario.has_process_per_request)
    return next(asking, None) or next(others, None)


def crashes_in_trial(testbed: Testbed, scenario: Scenario) -> list[Crash]:
    """Up to its first reply. Whatever else goes wrong is left for the scenarios to report."""
    settings = scenario.model_copy(update={"timeout": min(scenario.timeout, _LONGEST_WAIT)})
    trial = dataclasses.replace(testbed, settings=settings)
    try:
        try:
            trial.deploy()
            conversation = Conversation(trial, _first_request(scenario), Tracing.ON)
            conversation.outputs.keeps = False
            conversation.start()
            conversation.ask()
            return conversation.finish("trial start").crashes
        finally:
            trial.tear_down()
    except LinkError:
        raise
    except (Skipped, BenchError):
        return []
