"""What the steps in steps_survey.c saw of a program that is not yet understood."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Listener(NamedTuple):
    """A socket on which one of the subject's processes listens."""

    protocol: str  # tcp, udp or unix
    address: str  # an IP address, a path, or @ and an abstract name
    port: int  # 0 for a Unix socket
    is_reachable: bool  # it took a connection of the kind that a scenario would make
    heard: list[bytes]  # the start of what it said unasked, and then of each reply to a greeting


class Checkpoint(NamedTuple):
    """How far the subject had got at one step of the script."""

    time: int  # nanoseconds on the target's clock
    is_running: bool
    stdout: int  # bytes printed so far
    stderr: int


@dataclass
class Survey:
    """The part of a trace that those steps fill in."""

    listeners: list[Listener] = field(default_factory=list)
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)

    def add(self, name: str, event: dict[str, Any]) -> bool:
        """Takes in an event, and returns whether it was one of these."""
        if name == "listener":
            self.listeners.append(Listener(**event))
        elif name == "checkpoint":
            label = event.pop("name")
            self.checkpoints[label] = Checkpoint(**event)
        else:
            return False
        return True
