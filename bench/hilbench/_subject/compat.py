"""ARMv7 programs under a 64-bit ARM kernel."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._probe.script import Script, Tracing
from hilbench._record.target_info import TargetInfo
from hilbench._subject.binary import Binary, elf_file
from hilbench._subject.overhead import empty_program
from hilbench._subject.payload import MOST_FILES, Payload, files_by_name
from hilbench_base.architectures import Arch
from hilbench_base.errors import BenchError

_FOLDER = "compat"
_TIMEOUT = 60  # seconds


def arch_of_subject(binary: Binary, files: Sequence[Path], archs: Sequence[Arch]) -> Arch:
    """Which of `archs` it runs as. That is the first, unless its programs are all of another.

    A script goes by the programs and libraries among its files.
    """
    if len(archs) == 1:
        return archs[0]
    paths = (path for path, _ in itertools.islice(files_by_name(files), MOST_FILES))
    programs = [binary] if binary.arch else map(elf_file, paths)
    found = {program.arch for program in programs if program}
    return next((arch for arch in archs if arch in found), archs[0])


def why_no_armv7(probe: Probe, target: TargetInfo) -> str | None:
    """For a target with the aarch64 probe. None if it runs ARMv7, which is found by trying."""
    payload = Payload(empty_program("armv7"))
    payload.deploy(probe, _FOLDER)
    script = Script(_FOLDER, _TIMEOUT, virtual=target.counts_instructions, tracing=Tracing.OFF)
    script.spawn(payload.command, {})
    script.await_ready()
    script.add("require-aarch32")
    trace = probe.run(script)
    probe.remove(_FOLDER)
    if trace.error and "Exec format error" in trace.error:
        return "its kernel lacks CONFIG_COMPAT, or its CPU has no AArch32"
    if trace.error or trace.timed_out:
        raise BenchError(f"the bench's own ARMv7 program did not run: {trace.error or 'it hung'}")
    if trace.ready_time is None:
        return "even the bench's own ends there before it has printed a line"
    return trace.skip_reason
