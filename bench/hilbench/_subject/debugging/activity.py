"""What a thread was doing at a hang, from what /proc said of it."""

import functools
import re
from importlib.resources import files

from hilbench._probe.snapshots import CapturedThread
from hilbench._symbols.machines import MACHINES, Machine
from hilbench._symbols.registers import Registers

# Calls whose first argument is a descriptor, for which its name says most.
_ON_A_DESCRIPTOR = re.compile(
    r"p?(read|write)(v|64)?|(recv|send)(from|to|m?msg)?|accept4?|connect|flock|fcntl(64)?|ioctl"
    r"|f(data)?sync"
)
_STATES = {"R": "running", "T": "stopped by a signal"}


@functools.cache
def _call_names(machine: Machine) -> dict[int, str]:
    """From the header with which the probe itself is compiled."""
    header = files("ziglang") / f"lib/libc/include/{machine.name}-linux-musl/bits/syscall.h"
    defined = re.findall(r"#define __NR_(\w+)\s+(\d+)\s", header.read_text())
    return {int(number): name for name, number in defined}


def _call_number(thread: CapturedThread, registers: Registers | None) -> int | None:
    given = re.match(r"\d+ ", thread.call)
    if not given:
        return None
    number = int(given[0])
    # Before Linux 5.15, ARM gives 0 for a thread that is not stopped at its calls.
    if number == 0 and registers and registers.machine == "arm":
        return registers.values["r7"]
    return number


def describe_activity(
    thread: CapturedThread, registers: Registers | None, machine: Machine | None
) -> str:
    """Such as "waits in read, on /dev/ttyS1". `machine` is for a thread with no registers."""
    if thread.state in _STATES:
        return _STATES[thread.state]
    if thread.state == "t":  # the bench's own stop, at a call or a signal
        return "running"
    verb = "is stuck in" if thread.state == "D" else "waits in"
    number = _call_number(thread, registers)
    if number is None:
        return f"{verb} the kernel"
    if registers:
        machine = MACHINES[registers.machine]
    names = _call_names(machine) if machine else {}
    name = names.get(number, f"system call {number}")
    if thread.descriptor and _ON_A_DESCRIPTOR.fullmatch(name):
        return f"{verb} {name}, on {_describe_descriptor(thread)}"
    return f"{verb} {name}"


def _describe_descriptor(thread: CapturedThread) -> str:
    number = int(thread.call.split()[1], 16)
    standard = {0: "standard input", 1: "standard output", 2: "standard error"}
    if number in standard:
        return standard[number]
    if unnamed := re.fullmatch(r"(pipe|socket):\[\d+\]", thread.descriptor):
        return f"a {unnamed[1]} (descriptor {number})"
    return thread.descriptor
