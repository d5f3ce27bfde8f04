"""What a record says about the target."""

from typing import Any, Literal

from pydantic import BaseModel

from hilbench_base.architectures import Arch

# On the instruction clock a nanosecond is one instruction. The host's clock is what an emulated guest otherwise sees.
Clock = Literal["board", "host", "instructions"]


class TargetInfo(BaseModel):
    name: str
    emulated: bool | None = None
    evidence: str = ""
    clock: Clock = "board"
    arch: Arch | None = None
    model: str = ""
    cpu: str = ""
    kernel: str = ""
    cores: int | None = None
    ram: int | None = None
    governor: str = ""
    temperature: float | None = None  # °C, of the hottest sensor when the run began
    cpu_features: list[str] = []
    capabilities: list[str] = []
    provenance: dict[str, Any] = {}
