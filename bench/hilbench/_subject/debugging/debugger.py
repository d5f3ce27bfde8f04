"""Makes backtraces and a core file of what the probe captured in a run.

Nothing here decides a verdict, so whatever goes wrong only leaves a failure less well explained.
"""

import dataclasses
import functools
import signal
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.script import Script
from hilbench._probe.snapshots import CapturedThread, Snapshot
from hilbench._probe.trace import Trace
from hilbench._record.backtrace import Backtrace, Thread
from hilbench._record.target_info import TargetInfo
from hilbench._subject.debugging.activity import describe_activity
from hilbench._subject.debugging.core_file import write_core
from hilbench._subject.debugging.mapped_files import MappedFiles
from hilbench._subject.illegal_instructions import explain_illegal_instruction
from hilbench._subject.payload import Payload
from hilbench._symbols.machines import MACHINES, machine_of_arch
from hilbench._symbols.registers import decode_registers
from hilbench._symbols.symbols import Symbols
from hilbench_base.output import atomic_write

CORE_NAME = "core"  # in a scenario's folder of logs
_LARGEST_CORE = 512 << 20  # bytes
_NOT_STOPPED = Backtrace(cut_short="the thread could not be stopped, so it has no registers")


class Debugger:
    """For one session on a target. With `core`, the first crash is kept as that file."""

    def __init__(
        self, probe: Probe, target: TargetInfo, payload: Payload, core: Path | None = None
    ) -> None:
        self.notes: list[str] = []  # sentences for the report
        self._target = target
        self._files = MappedFiles(probe, target, payload)
        self._symbol_files = payload.debugging.symbols
        self._machine = machine_of_arch(target.arch)
        self._core = core if payload.debugging.keep_core else None

    @functools.cached_property
    def symbols(self) -> Symbols:
        return Symbols(self._files.find, self._symbol_files)

    def prepare(self, script: Script) -> Script:
        """For a script that starts the subject."""
        if self._core and not self._core.exists():
            script.add("keep-core", _LARGEST_CORE)
        return script

    def examine(self, trace: Trace) -> None:
        """Gives each new crash its backtrace, and lets go of the memory that it was made from.

        A hang is unwound only if somebody asks, since many runs are meant to time out.
        """
        for index, seen in enumerate(trace.crashes):
            if seen.snapshot and seen.snapshot.threads:
                thread = self._thread(seen.snapshot, seen.snapshot.threads[0])
                crash = dataclasses.replace(seen.crash, thread=thread)
                crash = explain_illegal_instruction(crash, self._target, self._files.find)
                trace.crashes[index] = seen._replace(crash=crash, snapshot=None)
        snapshots = trace.snapshots
        snapshots.unwind_hang = functools.partial(self._hung_threads, snapshots.hang)
        if snapshots.core and trace.crashes and trace.complete:
            self._keep_core(snapshots.core, trace.crashes[0].crash.signal)
            snapshots.core = None
        self.notes += [limit for limit in snapshots.limits if limit not in self.notes]

    def _hung_threads(self, hang: list[Snapshot]) -> list[Thread]:
        return [
            dataclasses.replace(self._thread(snapshot, thread), doing=self._activity(thread))
            for snapshot in hang
            for thread in snapshot.threads
        ]

    def _activity(self, thread: CapturedThread) -> str:
        return describe_activity(thread, decode_registers(thread.registers), self._machine)

    def _thread(self, snapshot: Snapshot, thread: CapturedThread) -> Thread:
        registers = decode_registers(thread.registers)
        if not registers:
            return Thread(thread.name, snapshot.process, thread.tid, _NOT_STOPPED)
        self._files.learn_from(snapshot)
        backtrace = self.symbols.backtrace(registers, snapshot.memory)
        return Thread(thread.name, snapshot.process, thread.tid, backtrace, registers.values)

    def _keep_core(self, snapshot: Snapshot, signal_name: str) -> None:
        registers = decode_registers(snapshot.threads[0].registers) if snapshot.threads else None
        if not (self._core and registers):
            return
        number = getattr(signal, signal_name, 0)
        try:
            with atomic_write(self._core, mode=0o600) as file:
                write_core(file, snapshot, MACHINES[registers.machine], number)
        except OSError as error:
            self.notes.append(f"The core file could not be written: {error.strerror}.")
        else:
            self.notes.append(
                f"A core file is among this scenario's evidence, as `{CORE_NAME}`. It holds the"
                " subject's memory, with any secrets in that."
            )
