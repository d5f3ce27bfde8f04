"""What is sent to a target for a binary, and the checks that it can start there. A failed check is no verdict."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hilbench._binary import Binary
from hilbench._libraries import find_libraries
from hilbench._payload import Payload
from hilbench._probe.client import Probe
from hilbench._probe.script import Script
from hilbench._stage import FOLDER
from hilbench._target_info import TargetInfo
from hilbench._targets.base import Target
from hilbench._targets.room import free_room, room_taken
from hilbench_toolchain._errors import UsageError
from hilbench_toolchain._units import format_apart


class Deployment:
    """A binary with its files and libraries, for one target."""

    def __init__(self, target: Target, path: Path, files: Sequence[Path] = (), libraries: Sequence[Path] = ()) -> None:
        self._target, self._binary = target, Binary(path)
        self._binary.check_arch(target.name, target.arch())
        self._libraries = find_libraries(self._binary, libraries)
        loader = PurePosixPath(self._binary.loader or "").name
        self._own_loader = loader if loader in self._libraries else None
        self.payload = Payload(path, files, self._libraries, self._own_loader)

    def check_on(self, target: TargetInfo, probe: Probe, *, is_complete: bool = True) -> None:
        """`is_complete` is false if set-up commands or variables may yet provide a library."""
        binary = self._binary
        if binary.needs_vfp and "vfp" not in target.cpu_features and target.arch == "armv7":
            raise UsageError(f"{binary.path}: needs VFP, which {target.name} lacks; build it soft-float")
        if binary.loader and not self._own_loader and not probe.is_executable(binary.loader):
            what = "loader" if binary.arch else "interpreter"
            fix = "link it statically, or say where it is with `libraries`" if binary.arch else "use one that it has"
            raise UsageError(f"{binary.path}: needs the {what} {binary.loader!r}, which {target.name} lacks; {fix}")
        self._check_room(probe)
        if binary.arch and binary.loader and is_complete:
            self._check_libraries(target, probe, binary.loader)

    def _check_room(self, probe: Probe) -> None:
        files = self.payload.files.values()
        self._target.make_room(probe, [(file.sha256, file.size) for file in files])
        needed, free = room_taken(probe, (file.size for file in files)), free_room(probe)
        if free is not None and needed > free:
            needed_text, free_text = format_apart(needed, free, "bytes")
            where = ", which is in memory," if probe.room.in_memory else ""
            largest = max(files, key=lambda file: file.size)
            raise UsageError(
                f"the subject's files take {needed_text}, and the work folder on {self._target.name}{where} has "
                f"{free_text} free; send less (the largest is {largest.name}), make room there, or give a board "
                "another `workdir`"
            )

    def _check_libraries(self, target: TargetInfo, probe: Probe, loader: str) -> None:
        """The loaders of glibc and musl both resolve a program's libraries with --list, and run none of its code."""
        payload = self.payload
        payload.deploy(probe, FOLDER)
        script = Script(FOLDER, 60, virtual=target.clock == "instructions")
        script.spawn([*(payload.command[:-1] or [loader]), "--list", payload.program], payload.env)
        script.await_exit()
        trace = probe.run(script)
        lines = (trace.stderr.content + trace.stdout.content).decode(errors="replace").splitlines()
        if complaint := next(
            (line for line in lines if re.search("error (while )?loading|not found", line, re.I)), None
        ):
            raise UsageError(
                f"{self._binary.path}: cannot be loaded on {target.name} ({complaint.strip()!r}); add to `libraries`"
            )
