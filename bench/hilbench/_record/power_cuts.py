"""What a record says of a scenario's power cuts."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

# `unmountable` and `damaged` are the file system's failures, and not the subject's.
CutResult = Literal["survived", "failed", "unmountable", "damaged"]


class PowerCut(BaseModel):
    """One cut, and what came of it."""

    model_config = ConfigDict(extra="forbid")

    name: str  # as `replay` takes it
    conditions: str  # when it came, and which writes it lost
    answered: int  # requests, before it
    result: CutResult
    problem: str = ""  # what the subject or the file system did, unless the subject survived


class FoundFile(BaseModel):
    """A file that the subject writes, or that is not as it was deployed, straight after a cut."""

    model_config = ConfigDict(extra="forbid")

    name: str  # below the folder that was cut
    size: int | None  # bytes; None if it was gone, or could not be read
    sha256: str = ""  # of its content, if that was fetched
    problem: str = ""  # why it could not be read


class PowerCuts(BaseModel):
    """All the cuts of one scenario. They end with the first that the subject fails."""

    model_config = ConfigDict(extra="forbid")

    is_real: bool  # whether the target's own power was switched, or a disk's was emulated
    filesystem: str  # the one that was cut
    points: int | None = None  # at which an emulated cut could have been made
    planned: int  # cuts
    cuts: list[PowerCut] = []  # in the order in which they were made
    found: list[FoundFile] = []  # after the cut that the subject failed

    def with_result(self, *results: CutResult) -> list[PowerCut]:
        return [cut for cut in self.cuts if cut.result in results]
