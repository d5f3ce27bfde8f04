"""What a record says about the target."""

from typing import Any, Literal

from pydantic import BaseModel

from hilbench._record.simulation import Simulation
from hilbench_base.architectures import Arch

# On the instruction clock a nanosecond is one instruction. The simulated clock is a model's
# prediction of a board's. An emulated guest otherwise sees the host's clock.
Clock = Literal["board", "host", "instructions", "simulated"]


class TargetInfo(BaseModel):
    """The board or guest of a run. One that was never reached has little but its name."""

    name: str  # as --target takes it
    emulated: bool | None = None  # None if that could not be told
    evidence: str = ""  # why it is taken to be emulated, physical or neither
    clock: Clock = "board"  # the one that its times are from
    arch: Arch | None = None  # the one that the subject runs as
    kernel_arch: Arch | None = None  # None in the records of earlier releases
    model: str = ""  # of the machine
    cpu: str = ""  # the CPU's model
    kernel: str = ""  # its release
    cores: int | None = None
    ram: int | None = None  # bytes
    governor: str = ""  # of the CPU's frequency
    temperature: float | None = None  # °C, of the hottest sensor when the run began
    cpu_features: list[str] = []  # as /proc/cpuinfo names them
    capabilities: list[str] = []  # what the bench can do on it
    provenance: dict[str, Any] = {}  # how it was built or reached, such as QEMU's options
    simulation: Simulation | None = None  # None unless the clock is simulated

    @property
    def counts_instructions(self) -> bool:
        """Whether its kernel and its programs are on the instruction clock."""
        return self.clock in ("instructions", "simulated")
