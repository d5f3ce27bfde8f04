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
_Encoding = Literal["hex-int8", "hex-uint8", "hex-float32", "decimal"]
_INTEGER_RANGES = {"hex-int8": (-128, 127), "hex-uint8": (0, 255)}


def _parse_fraction(text: Any) -> float:
    numerator, _, denominator = str(text).partition("/")
    try:
        return float(Fraction(float(numerator)) / Fraction(float(denominator or 1)))
    except (ValueError, ArithmeticError):
        raise ValueError("must be a number, such as 0.0039 or 1/255") from None


class _Cases(Sequence[tuple[str, str]]):
    """Encodes a case when it is asked for, because a scenario may want a hundred of a million."""

    def __init__(self, labels: Sequence[str], encode: Callable[[int], str]) -> None:
        self.labels = labels
        self._encode = encode

    def __len__(self) -> int:
        return len(self.labels)

    @overload
    def __getitem__(self, index: int) -> tuple[str, str]: ...
    @overload
    def __getitem__(self, index: slice) -> list[tuple[str, str]]: ...
    def __getitem__(self, index: int | slice) -> tuple[str, str] | list[tuple[str, str]]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[position] for position in chosen]
        return self._encode(chosen), self.labels[chosen]


class TensorDataset(Section):
    """A `dataset` of arrays.

    With `scale` or `zero_point`, a value is sent as round(value / scale) + zero_point, saturated.
    """

    inputs: FilePath
    labels: FilePath | None = None
    inputs_key: str | None = None
    labels_key: str | None = None
    skip: int = Field(default=0, ge=0)
    encoding: Annotated[_Encoding, any_case] = "hex-int8"
    scale: Annotated[float, BeforeValidator(_parse_fraction), Field(gt=0)] = 1
    zero_point: int = Field(default=0, ge=-128, le=255)

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if self.labels_key is not None and self.labels is None:
            problem = "needs `labels`, which may name the same file as `inputs`"
            raise NestedError(("labels_key",), problem)
        low, high = _INTEGER_RANGES.get(self.encoding, (0, 0))
        if not low <= self.zero_point <= high:
            problem = f"must be from {low} to {high} for the encoding {self.encoding}"
            raise NestedError(("zero_point",), problem)
        return self

    def files(self) -> list[Path]:
        if self.labels and self.labels != self.inputs:
            return [self.inputs, self.labels]
        return [self.inputs]

    def cases(self) -> _Cases:
        """Each request line with its expected answer, which is "" when there are no `labels`."""
        from hilbench_base.arrays import read_labels, read_samples

        samples = read_samples(self.inputs, self.inputs_key)
        count = len(samples)
        labels = read_labels(self.labels, self.labels_key) if self.labels else [""] * count
        if len(labels) != count:
            problem = f"{len(labels):,} labels for the {count:,} inputs of {self.inputs}"
            raise UsageError(f"{self.labels}: {problem}")
        if self.skip >= count:
            problem = f"`skip: {self.skip}` leaves none of its {count:,} inputs"
            raise UsageError(f"{self.inputs}: {problem}")
        samples, labels = samples[self.skip :], labels[self.skip :]
        self._check_values(samples)
        return _Cases(labels, lambda index: self._encode(samples[index : index + 1].ravel()))

    def _check_values(self, samples: "NDArray[Any]") -> None:
        size = samples[:1].size
        if size > MOST_VALUES:
            problem = f"an input has {size:,} values; the limit is {MOST_VALUES:,}"
            raise UsageError(f"{self.inputs}: {problem}")
        is_quantised_here = self.model_fields_set & {"scale", "zero_point"}
        if self.encoding not in _INTEGER_RANGES or is_quantised_here:
            return
        low, high = _INTEGER_RANGES[self.encoding]
        least, most = float(samples.min()), float(samples.max())
        if least < low or most > high or (samples.dtype.kind == "f" and (samples % 1).any()):
            raise UsageError(
                f"{self.inputs}: its values, from {least:g} to {most:g}, are not whole numbers from"
                f" {low} to {high}; give the `scale` and `zero_point` of the subject's input"
            )

    def _encode(self, values: "NDArray[Any]") -> str:
        import numpy as np

        scaled = values.astype(np.float64) / self.scale
        if self.encoding == "decimal":
            return " ".join(f"{value:.9g}" for value in scaled)
        if self.encoding == "hex-float32":
            return scaled.astype("<f4").tobytes().hex()
        # Halves go away from zero, as in TFLite.
        rounded = np.trunc(scaled + np.copysign(0.5, scaled))
        levels = np.clip(rounded + self.zero_point, *_INTEGER_RANGES[self.encoding])
        return bytes(levels.astype(np.int16).astype(np.uint8)).hex()
