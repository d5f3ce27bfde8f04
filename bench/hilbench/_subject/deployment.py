"""What is sent to a target for a binary, and the checks that it can start there. A failed check is no verdict."""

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


class Deployment:
    """A binary with its files and libraries, for one target."""

    def __init__(
        self,
        path: Path,
        target_name: str,
        arch: Arch,
        files: Sequence[Path] = (),
        libraries: Sequence[Path] = (),
    ) -> None:
        self._target_name, self._binary = target_name, Binary(path)
        self._binary.check_arch(target_name, arch)
        self._libraries = find_libraries(self._binary, libraries)
        loader = PurePosixPath(self._binary.loader or "").name
        self._own_loader = loader if loader in self._libraries else None
        self.payload = Payload(path, files, self._libraries, self._own_loader)

    def check_cpu_and_loader(self, target: TargetInfo, probe: Probe) -> None:
        binary = self._binary
        if binary.needs_vfp and "vfp" not in target.cpu_features:
            raise UsageError(
                f"{binary.path}: needs VFP, which {target.name} lacks; build it soft-float"
            )
        if binary.loader and not self._own_loader and not probe.is_executable(binary.loader):
            what = "loader" if binary.arch else "interpreter"
            fix = (
                "link it statically, or say where it is with `libraries`"
                if binary.arch
                else "use one that it has"
            )
            raise UsageError(
                f"{binary.path}: needs the {what} {binary.loader!r}, which {target.name} lacks; {fix}"
            )

    def check_space(self, probe: Probe) -> None:
        files = self.payload.files.values()
        needed, free = space_taken(probe, (file.size for file in files)), free_space(probe)
        if free is not None and needed > free:
            needed_text, free_text = format_apart(needed, free, "bytes")
            where = ", which is in memory," if probe.room.in_memory else ""
            largest = max(files, key=lambda file: file.size)
            raise UsageError(
                f"the subject's files take {needed_text}, and the work folder on {self._target_name}{where} has "
                f"{free_text} free; send less (the largest is {largest.name}), make room there, or give a board "
                "another `workdir`"
            )

    def check_libraries(self, target: TargetInfo, probe: Probe) -> None:
        """The loaders of glibc and musl both resolve a program's libraries with --list, and run none of its code."""
        loader, payload = self._binary.loader, self.payload
        if not (self._binary.arch and loader):
            return
        payload.deploy(probe, FOLDER)
        script = Script(FOLDER, 60, virtual=target.clock == "instructions")
        script.spawn([*(payload.command[:-1] or [loader]), "--list", payload.program], payload.env)
        script.await_exit()
        trace = probe.run(script)
        lines = (trace.stderr.content + trace.stdout.content).decode(errors="replace").splitlines()
        if complaint := next(
            (line for line in lines if re.search("error (while )?loading|not found", line, re.I)),
            None,
        ):
            raise UsageError(
                f"{self._binary.path}: cannot be loaded on {target.name} ({complaint.strip()!r}); add to `libraries`"
            )
