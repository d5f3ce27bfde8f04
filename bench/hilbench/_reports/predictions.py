"""Sets each simulated figure against the same figure from a physical board."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

from hilbench._judging.likeness import changed_launch, changed_settings
from hilbench._record import PYTHON_KIND, Measurement, Record, ScenarioResult
from hilbench._reports.names import run_names
from hilbench._reports.phrases import counted, describe_band
from hilbench._reports.verdicts import has_sound_figures
from hilbench_base.units import format_quantity

ERROR = "An error is the simulated figure less the board's, as a share of the board's."
_MOST_NAMED_FILES = 5


@dataclass(frozen=True)
class Prediction:
    """One simulated figure, and what the board gave."""

    scenario: str
    name: str  # of the measurement
    measurement: Measurement  # the simulated one
    simulated: float
    band: tuple[float, float]
    on_board: float

    @property
    def is_relative(self) -> bool:
        """A figure that is itself a percentage may be near 0, so its error is a difference."""
        return self.measurement.unit != "ratio"

    @property
    def error(self) -> float | None:
        """Positive if the simulated figure is the greater. None if it would be a share of 0."""
        difference = self.simulated - self.on_board
        if not self.is_relative:
            return difference
        return difference / abs(self.on_board) if self.on_board else None

    @property
    def is_in_band(self) -> bool:
        low, high = self.band
        return low <= self.on_board <= high

    @property
    def cells(self) -> tuple[str, str, str, str, str]:
        """The simulated figure, its band, the board's figure, the error and the finding."""
        unit = self.measurement.unit
        error = ""
        if self.error is not None:
            error = f"{100 * self.error:+z.1f} {'%' if self.is_relative else 'pt'}".replace(
                "-", "−"
            )
        return (
            format_quantity(self.simulated, unit),
            describe_band(self.measurement),
            format_quantity(self.on_board, unit),
            error,
            "in the band" if self.is_in_band else "outside the band",
        )


@dataclass
class Pairing:
    """A simulated run and a board's. It has predictions, or remarks that say why it has none."""

    simulated: Record
    simulated_name: str  # tells it from the other runs, as does the board's
    board_name: str
    predictions: list[Prediction] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # what was left out and why, and cautions

    @property
    def title(self) -> str:
        return f"{self.simulated_name} (simulated) against {self.board_name}"

    @property
    def summary(self) -> str:
        if not self.predictions:
            return "No prediction can be checked."
        inside = sum(prediction.is_in_band for prediction in self.predictions)
        total = counted(len(self.predictions), "prediction")
        text = f"The board's figure is in the band for {inside:,} of {total}."
        errors = [
            abs(prediction.error)
            for prediction in self.predictions
            if prediction.is_relative and prediction.error is not None
        ]
        if len(errors) > 1:
            text += f" The median error is {100 * median(errors):.1f} %,"
            text += f" and the largest {100 * max(errors):.1f} %."
        return text


def pairings(records: Sequence[Record]) -> list[Pairing]:
    """Each simulated run with each run that is not emulated. An emulator's times prove nothing."""
    runs = list(zip(run_names(records), records, strict=True))
    found = []
    for simulated_name, simulated in runs:
        for board_name, board in runs:
            if simulated.target.clock == "simulated" and not board.target.emulated:
                pairing = Pairing(simulated, simulated_name, board_name)
                _fill(pairing, board)
                found.append(pairing)
    return found


def _fill(pairing: Pairing, board: Record) -> None:
    simulated = pairing.simulated
    if obstacle := _why_runs_are_unlike(simulated, board):
        pairing.remarks.append(obstacle)
        return
    on_board = {result.name: result for result in board.scenarios}
    for result in simulated.scenarios:
        if any(measurement.band for measurement in result.measurements.values()):
            _add_scenario(pairing, result, board, on_board.get(result.name))
    cores = board.target.cores or 1
    if pairing.predictions and cores > 1:
        pairing.remarks.append(f"the board has {cores} cores, and the simulation has one")
    if not (pairing.predictions or pairing.remarks):
        pairing.remarks.append("the simulated run has no figure with a band")


def _add_scenario(
    pairing: Pairing, result: ScenarioResult, board: Record, on_board: ScenarioResult | None
) -> None:
    prefix = f"{result.name} is left out"
    if on_board is None:
        pairing.remarks.append(f"{prefix}: it was not run on the board")
        return
    if obstacle := _why_scenarios_are_unlike(pairing.simulated, result, board, on_board):
        pairing.remarks.append(f"{prefix}: {obstacle}")
        return
    lacking = []
    for name, measurement in result.measurements.items():
        if measurement.band is None or measurement.value is None:
            continue
        measured = _board_figure(on_board, name, measurement)
        if measured is None:
            lacking.append(name)
        else:
            figures = measurement.value, measurement.band, measured
            pairing.predictions.append(Prediction(result.name, name, measurement, *figures))
    if lacking:
        pairing.remarks.append(f"in {result.name}, the board's run lacks {', '.join(lacking)}")
    if causes := "; ".join(on_board.details.disturbances):
        pairing.remarks.append(f"in {result.name}, the board's samples were disturbed: {causes}")


def _board_figure(result: ScenarioResult, name: str, simulated: Measurement) -> float | None:
    measurement = result.measurements.get(name)
    if not measurement or measurement.unit != simulated.unit or measurement.self_reported:
        return None
    return measurement.value


def _why_runs_are_unlike(simulated: Record, board: Record) -> str | None:
    if board.target.emulated is not False or board.target.clock != "board":
        return f"{board.target.name} is not known to be physical"
    if not (simulated.subject.files and board.subject.files):
        return "one of the runs records none of the subject's files"
    ours, theirs = (
        {(file.name, file.sha256) for file in record.subject.files} for record in (simulated, board)
    )
    if names := sorted({name for name, _ in ours ^ theirs}):
        return f"the subject's files differ: {', '.join(_some_of(names))}"
    return None


def _some_of(names: Sequence[str]) -> Iterator[str]:
    yield from names[:_MOST_NAMED_FILES]
    if len(names) > _MOST_NAMED_FILES:
        yield f"and {len(names) - _MOST_NAMED_FILES:,} more"


def _why_scenarios_are_unlike(
    simulated: Record, result: ScenarioResult, board: Record, on_board: ScenarioResult
) -> str | None:
    if result.kind != on_board.kind:
        return f"its kind is {result.kind}, and on the board it was {on_board.kind}"
    for where, each in (("in the simulation", result), ("on the board", on_board)):
        if not has_sound_figures(each):
            return f"it has no sound figures {where} ({each.reason})"
    if result.kind == PYTHON_KIND:  # its settings are in its source
        if _test_hashes(simulated) != _test_hashes(board):
            return "the tests' files differ"
    elif not (result.launch and on_board.launch):
        return "one run is too old to say how the subject was started"
    differences = changed_launch(result, on_board)
    differences += changed_settings(simulated, result, board, on_board)
    return f"the two runs differ in {', '.join(differences)}" if differences else None


def _test_hashes(record: Record) -> set[str]:
    return {file.sha256 for file in (record.suite, *record.inputs)}
