"""What lies behind a change between two runs. It decides nothing.

It holds facts and no sentences, so that `verify` can work out all of it again.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

# The edition of the method. Raise it when two runs would be explained differently, and have
# `verify` either keep the old method for old records or say that it does not check them.
METHOD = 1
# These stand for a function: a module's code that has no symbols, and the whole of a module that
# has symbols in only one of the runs.
UNNAMED = "[no symbols]"
WHOLE_MODULE = "[all functions]"

# Why an explanation says less than it might. `hilbench._reports.explanations` words each one.
Caveat = Literal[
    "old_has_no_profile",
    "new_has_no_profile",
    "too_few_samples",  # sampling noise could hide a function that accounts for the change
    "not_cpu_time",  # the CPU time moved by much less than the figure
    "spread_out",  # the whole moved, but the parts that stand out hold little of that
    "mean_did_not_move",  # or not the same way as the figure, and a profile is of the mean
    "only_in_tail",  # the median did not move
    "no_symbols",  # some of the change is in code that has no names
    "no_mappings",  # a run did not record them
    "not_at_peak",  # the mappings, which are read at the peak, moved by much less than the figure
    "other_cases",  # the runs did not ask the same cases
    "no_answers",  # a run did not keep the text of a case that is listed
]


class Contribution(BaseModel):
    """One function's CPU time in seconds, or one mapping's memory in bytes, in each run."""

    model_config = ConfigDict(extra="forbid")

    name: str
    module: str = ""  # a function's program or library
    old: int | float
    new: int | float
    share: float  # of the change; it is negative if this moved the other way


class ChangedCase(BaseModel):
    """A case that one run answered better than the other. Text that was not kept is None."""

    model_config = ConfigDict(extra="forbid")

    number: int  # among the cases that the figure counts, from 1
    is_worse: bool
    name: str | None = None  # its input, or its sample's path
    expected: str | None = None
    old: str | None = None  # the answer, which is empty if the reply held none
    new: str | None = None
    errors: tuple[int, int] | None = None  # in each run, if the figure is an error rate


class Explanation(BaseModel):
    """What accounts for a change in one scenario's times, its memory or its answers."""

    model_config = ConfigDict(extra="forbid")

    scenario: str  # its name
    measurement: str  # the figure that stands for those which moved with it
    by: Literal["function", "mapping", "case"]
    change: int | float = 0  # what the shares are of: seconds, or bytes
    per: str = ""  # what the functions' times are for: one mean "start" or "request"
    contributions: list[Contribution] = []  # the largest first, then those that offset them
    cases: list[ChangedCase] = []  # first those that moved the way that the figure did
    worse_cases: int = 0  # listed or not
    better_cases: int = 0
    omitted: int = 0  # how many more contributions or cases there are
    caveats: list[Caveat] = []
