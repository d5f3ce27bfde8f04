"""What is sent to a target for a binary, and the checks that it can start there."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hilbench._probe.client import Probe
from hilbench._probe.script import Script
from hilbench._probe.space import free_space, space_taken
from hilbench._record.target_info import TargetInfo
from hilbench._subject.binary import Binary
from hilbench._subject.libraries import find_libraries
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import FOLDER
from hilbench_base.architectures import Arch
from hilbench_base.errors import UsageError
from hilbench_base.units import format_apart

_LOADER_TIMEOUT = 60  # seconds
_LOADER_ERROR = re.compile("error (while )?loading|not found", re.IGNORECASE)


class Deployment:
    """A binary with its files and libraries, for one target. Each check raises UsageError."""

    def __init__(
        self,
        path: Path,
        target_name: str,
        arch: Arch,
        files: Sequence[Path] = (),
        libraries: Sequence[Path] = (),
    ) -> None:
        self._target_name = target_name
        self._binary = Binary(path)
        self._binary.check_arch(target_name, arch)
        to_send = find_libraries(self._binary, libraries)
        loader = PurePosixPath(self._binary.loader or "").name
        self._own_loader = loader if loader in to_send else None
        self.payload = Payload(path, files, to_send, self._own_loader)

    def check_cpu_and_loader(self, target: TargetInfo, probe: Probe) -> None:
        binary = self._binary
        if binary.needs_vfp and "vfp" not in target.cpu_features:
            raise UsageError(
                f"{binary.path}: needs VFP, which {target.name} lacks; build it soft-float"
            )
        if not binary.loader or self._own_loader or probe.is_executable(binary.loader):
            return
        if binary.is_dynamic:
            what, fix = "loader", "link it statically, or say where it is with `libraries`"
        else:
            what, fix = "interpreter", "use one that it has"
        raise UsageError(
            f"{binary.path}: needs the {what} {binary.loader!r}, which {target.name} lacks; {fix}"
        )

    def check_space(self, probe: Probe) -> None:
        files = self.payload.files.values()
        needed = space_taken(probe, (file.size for file in files))
        free = free_space(probe)
        if free is None or needed <= free:
            return
        needed_text, free_text = format_apart(needed, free, "bytes")
        folder = f"the work folder on {self._target_name}"
        if probe.workdir_space.in_memory:
            folder += ", which is in memory,"
        largest = max(files, key=lambda file: file.size)
        raise UsageError(
            f"the subject's files take {needed_text}, and {folder} has {free_text} free; send less"
            f" (the largest is {largest.name}), make room there, or give a board another `workdir`"
        )

    def check_libraries(self, target: TargetInfo, probe: Probe) -> None:
        """With --list, the loaders of glibc and musl resolve the libraries and run no code."""
        binary, payload = self._binary, self.payload
        if not binary.is_dynamic:
            return
        loader_command = payload.command[:-1] if self._own_loader else [str(binary.loader)]
        payload.deploy(probe, FOLDER)
        script = Script(FOLDER, _LOADER_TIMEOUT, virtual=target.clock == "instructions")
        script.spawn([*loader_command, "--list", payload.program], payload.env)
        script.await_exit()
        trace = probe.run(script)
        output = (trace.stderr.content + trace.stdout.content).decode(errors="replace")
        for line in output.splitlines():
            if _LOADER_ERROR.search(line):
                raise UsageError(
                    f"{binary.path}: cannot be loaded on {target.name} ({line.strip()!r});"
                    " add to `libraries`"
                )
