"""Where a subject's CPU time went, by function."""

from collections import defaultdict
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Function(NamedTuple):
    """What a profile counts time for. It has no address, so it is the same in another build."""

    name: str  # or, in brackets, what stands for one: [kernel], [unknown]
    module: str = ""  # the name of its program or library


class Stack(NamedTuple):
    """One chain of calls, and the time that was spent in the last of them."""

    calls: tuple[int, ...]  # indices in `functions`; the first is the process's name
    seconds: float


class Profile(BaseModel):
    """The CPU time of the whole process tree, for one mean start or one mean request."""

    model_config = ConfigDict(extra="forbid")

    per: str  # "start" or "request"
    source: str  # how it was sampled, as a phrase
    sample_count: int = Field(ge=1)  # on a simulated board, each instruction is a sample
    functions: list[Function]
    stacks: list[Stack]
    notes: list[str] = []  # sentences on what it lacks, such as symbols

    @model_validator(mode="after")
    def _check_stacks(self) -> Self:
        known = range(len(self.functions))
        for stack in self.stacks:
            if not stack.calls or not all(index in known for index in stack.calls):
                raise ValueError("a stack names no function, or one that is not listed")
            if not 0 < stack.seconds < float("inf"):
                raise ValueError("a stack has no time")
        return self

    @property
    def seconds(self) -> float:
        return sum(stack.seconds for stack in self.stacks)

    def own_seconds(self) -> dict[Function, float]:
        """The time in each function itself, the largest first."""
        return self._add_up([([stack.calls[-1]], stack.seconds) for stack in self.stacks])

    def total_seconds(self) -> dict[Function, float]:
        """The time in each function and all that it calls, the largest first."""
        return self._add_up([(list(set(stack.calls)), stack.seconds) for stack in self.stacks])

    def _add_up(self, shares: list[tuple[list[int], float]]) -> dict[Function, float]:
        totals: dict[Function, float] = defaultdict(float)
        for indices, seconds in shares:
            for index in indices:
                totals[self.functions[index]] += seconds
        return dict(sorted(totals.items(), key=lambda item: (-item[1], item[0])))
