"""A thread's registers."""

from dataclasses import dataclass

from hilbench._symbols.machines import MACHINES, MachineName


@dataclass(frozen=True)
class Registers:
    """A thread's general registers."""

    machine: MachineName
    values: dict[str, int]  # by gdb's names and in its order; some may be absent


def decode_registers(raw: bytes) -> Registers | None:
    """Reads PTRACE_GETREGSET's NT_PRSTATUS, whose size tells the machine."""
    for machine in MACHINES.values():
        word = machine.word
        if len(raw) == word * len(machine.in_status):
            words = (
                int.from_bytes(raw[at : at + word], "little") for at in range(0, len(raw), word)
            )
            values = dict(zip(machine.in_status, words, strict=True))
            return Registers(machine.name, {name: values[name] for name in machine.shown})
    return None
