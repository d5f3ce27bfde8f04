"""A figure whose change is to be explained."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, Self

from hilbench._record import Change, Measurement
from hilbench._record.explanation import Explanation
from hilbench._results.scenario_comparison import ScenarioPair


@dataclass(frozen=True)
class Figure:
    """One measurement that both runs of a scenario recorded."""

    pair: ScenarioPair
    change: Change
    name: str
    rise: float  # the new value less the old

    @classmethod
    def of(cls, pair: ScenarioPair, change: Change) -> Self | None:
        """None for a change of outcome, or in a figure that is compared and not recorded."""
        if change.measurement not in pair.new.measurements:
            return None
        if change.measurement is None or change.old is None or change.new is None:
            return None
        return cls(pair, change, change.measurement, change.new - change.old)

    @property
    def measurement(self) -> Measurement:
        return self.pair.new.measurements[self.name]

    @property
    def worsening(self) -> float:
        """How much worse it got, in its own unit."""
        return self.rise if self.measurement.better == "lower" else -self.rise

    @property
    def programs(self) -> tuple[str, str] | None:
        """The name of the subject's own file in each run."""
        old, new = self.pair.old_record.subject.files, self.pair.new_record.subject.files
        if not (old and new):
            return None
        return PurePosixPath(old[0].name).name, PurePosixPath(new[0].name).name

    def explanation(self, by: Literal["function", "mapping", "case"]) -> Explanation:
        """One that says nothing yet."""
        return Explanation(scenario=self.change.scenario, measurement=self.name, by=by)
