"""A data set of tensors, and how each one becomes a request line."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, overload

from pydantic import BeforeValidator, Field, model_validator

from hilbench_base.config import FilePath, NestedError, Section, any_case
from hilbench_base.errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MOST_VALUES = 1 << 20  # in one request
_INTEGER_RANGES = {"hex-int8": (-128, 127), "hex-uint8": (0, 255)}


def _quotient(text: Any) -> float:
    above, _, below = str(text).partition("/")
    try:
        return float(Fraction(float(above)) / Fraction(float(below or 1)))
    except (ValueError, ArithmeticError):
        raise ValueError("must be a number, such as 0.0039 or 1/255") from None


class _Cases(Sequence[tuple[str, str]]):
    """Encodes a case when it is asked for, because a scenario may want a hundred of a million."""

    def __init__(self, labels: Sequence[str], case: Callable[[int], tuple[str, str]]) -> None:
        self.labels, self._indices, self._case = labels, range(len(labels)), case

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> tuple[str, str]: ...
    @overload
    def __getitem__(self, index: slice) -> list[tuple[str, str]]: ...
    def __getitem__(self, index: int | slice) -> tuple[str, str] | list[tuple[str, str]]:
        chosen = self._indices[index]
        return (
            self._case(chosen) if isinstance(chosen, int) else [self._case(each) for each in chosen]
        )


class TensorDataset(Section):
    """With `scale` or `zero_point`, a value is sent as round(value / scale) + zero_point, saturated."""

    inputs: FilePath
    labels: FilePath | None = None
    inputs_key: str | None = None
    labels_key: str | None = None
    skip: int = Field(default=0, ge=0)
    encoding: Annotated[Literal["hex-int8", "hex-uint8", "hex-float32", "decimal"], any_case] = (
        "hex-int8"
    )
    scale: Annotated[float, BeforeValidator(_quotient), Field(gt=0)] = 1
    zero_point: int = Field(default=0, ge=-128, le=255)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.labels_key is not None and self.labels is None:
            raise NestedError(
                ("labels_key",), "needs `labels`, which may name the same file as `inputs`"
            )
        low, high = _INTEGER_RANGES.get(self.encoding, (0, 0))
        if not low <= self.zero_point <= high:
            raise NestedError(
                ("zero_point",), f"must be from {low} to {high} for the encoding {self.encoding}"
            )
        return self

    def files(self) -> list[Path]:
        return list(dict.fromkeys([self.inputs, self.labels or self.inputs]))

    def cases(self) -> _Cases:
        """Each request line with its expected answer, which is "" when there are no `labels`."""
        from hilbench_base.arrays import read_labels, read_samples

        samples = read_samples(self.inputs, self.inputs_key)
        labels = read_labels(self.labels, self.labels_key) if self.labels else [""] * len(samples)
        if len(labels) != len(samples):
            raise UsageError(
                f"{self.labels}: {len(labels):,} labels for the {len(samples):,} inputs of {self.inputs}"
            )
        if self.skip >= len(samples):
            raise UsageError(
                f"{self.inputs}: `skip: {self.skip}` leaves none of its {len(samples):,} inputs"
            )
        samples, labels = samples[self.skip :], labels[self.skip :]
        self._check(samples)
        return _Cases(
            labels, lambda index: (self._encode(samples[index : index + 1].ravel()), labels[index])
        )

    def _check(self, samples: "NDArray[Any]") -> None:
        if samples[:1].size > MOST_VALUES:
            raise UsageError(
                f"{self.inputs}: an input has {samples[:1].size:,} values; the limit is {MOST_VALUES:,}"
            )
        if self.encoding not in _INTEGER_RANGES or self.model_fields_set & {"scale", "zero_point"}:
            return
        low, high = _INTEGER_RANGES[self.encoding]
        least, most = float(samples.min()), float(samples.max())
        if least < low or most > high or (samples.dtype.kind == "f" and (samples % 1).any()):
            raise UsageError(
                f"{self.inputs}: its values, from {least:g} to {most:g}, are not whole numbers from {low} to {high}; "
                "give the `scale` and `zero_point` of the subject's input"
            )

    def _encode(self, values: "NDArray[Any]") -> str:
        import numpy as np

        scaled = values.astype(np.float64) / self.scale
        if self.encoding == "decimal":
            return " ".join(f"{value:.9g}" for value in scaled)
        if self.encoding == "hex-float32":
            return scaled.astype("<f4").tobytes().hex()
        rounded = np.trunc(
            scaled + np.copysign(0.5, scaled)
        )  # halves go away from zero, as in TFLite
        levels = np.clip(rounded + self.zero_point, *_INTEGER_RANGES[self.encoding])
        return bytes(levels.astype(np.int16).astype(np.uint8)).hex()
