"""What is sent to a target for a binary, and the checks that it can start there."""

import signal
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hilbench._probe.client import Probe
from hilbench._probe.roots import Root
from hilbench._probe.script import Script
from hilbench._probe.space import free_space, space_taken
from hilbench._record.crash import Crash
from hilbench._record.target_info import TargetInfo
from hilbench._subject.binary import Binary
from hilbench._subject.compat import arch_of_subject, why_no_armv7
from hilbench._subject.debugging.mapped_files import MappedFiles
from hilbench._subject.illegal_instructions import (
    doubtful_features,
    lacking_features,
    name_features,
)
from hilbench._subject.loader_output import find_problem
from hilbench._subject.own_loader import LIBRARIES
from hilbench._subject.payload import ROOT_NAME, Payload
from hilbench._subject.requirements import (
    check_float_unit,
    check_kernel_version,
    check_loader,
    check_page_size,
)
from hilbench._subject.root_program import RootProgram
from hilbench._subject.testbed import FOLDER
from hilbench_base.architectures import Arch
from hilbench_base.errors import UsageError
from hilbench_base.units import format_apart
from hilbench_images.root_tree import RootTree

_LOADER_TIMEOUT = 60  # seconds


class Deployment:
    """A binary with all that goes with it, for one target. Each check raises UsageError.

    Attributes:
        arch: The architecture that it runs as.
    """

    def __init__(
        self,
        path: Path,
        target_name: str,
        arch: Arch,
        files: Sequence[Path] = (),
        libraries: Sequence[Path] = (),
        root: Path | None = None,
        *,
        other_archs: Sequence[Arch] = (),
    ) -> None:
        """It is to be of `arch`, or else of one of `other_archs`."""
        archs = [arch, *other_archs]
        self._target_name = target_name
        self._in_root: RootProgram | None = None
        if not root:
            self._binary = Binary(path)
            self._binary.check_arch(target_name, archs)
            self.arch = arch_of_subject(self._binary, files, archs)
            self.payload = Payload(path, files, libraries, arch=self.arch)
            return
        if libraries:
            problem = "a root has its own libraries"
            raise UsageError(f"{root}: {problem}; put them in it, and leave out `libraries`")
        tree = RootTree(root)
        self._in_root = program = RootProgram(tree, path, target_name, archs)
        self._binary = program.executable
        self.arch = arch_of_subject(self._binary, (), archs)
        self.payload = Payload(
            program.binary.path, files, root=Root(tree), path_in_root=program.inside
        )

    def check_shell(self) -> None:
        """For a subject with `setup` or `teardown` commands."""
        if self._in_root:
            self._in_root.check_shell()

    def check_compat(self, target: TargetInfo, probe: Probe) -> None:
        """For an ARMv7 program under the aarch64 probe."""
        if why := why_no_armv7(probe, target):
            raise UsageError(
                f"{self._binary.path}: {target.name} cannot run ARMv7 programs, since {why}; build"
                " it for aarch64"
            )

    def check_cpu_and_loader(self, target: TargetInfo, probe: Probe) -> None:
        binary = self._binary
        check_float_unit(binary, target)
        check_page_size(binary, target, probe)
        has_own_loader = self._in_root or (binary.is_dynamic and self.payload.loader)
        if has_own_loader or not binary.loader:
            check_kernel_version(binary, target)
        else:
            check_loader(binary, target, probe)

    def may_exceed_cpu(self, target: TargetInfo) -> bool:
        """Whether it, or a library that it brings, was built for more than the CPU is known for."""
        programs = [self._binary, *self.payload.elf_files(self.arch).values()]
        return any(doubtful_features(program.path, target) for program in programs)

    def check_crashes(self, crashes: Sequence[Crash], target: TargetInfo, probe: Probe) -> None:
        """Refuses it if it died of such an instruction, which is proof that it needs that."""
        find_file = MappedFiles(probe, target, self.payload).find
        for crash in crashes:
            lacking = lacking_features(crash, target, find_file)
            path = find_file(crash.mapping or "") if lacking else None
            if path and doubtful_features(path, target).issuperset(lacking):
                name = PurePosixPath(crash.mapping or "").name
                raise UsageError(
                    f"{self._binary.path}: needs {name_features(lacking)}, which {target.name}"
                    f" lacks ({name} is built for that, and died of SIGILL at its offset"
                    f" {crash.offset:#x}); build it for the target's CPU"
                )

    def sizes_to_send(self, probe: Probe) -> list[tuple[str, int]]:
        """The hash and size of each file that the target may keep a copy of."""
        root = self.payload.root
        packs = root.packs if root and not root.is_on(probe) else []
        sizes = [(file.sha256, file.size) for file in self.payload.placed]
        return sizes + [(pack.sha256, pack.size) for pack in packs]

    def check_space(self, probe: Probe) -> None:
        root = self.payload.root
        needed = space_taken(probe, (file.size for file in self.payload.placed))
        if root and not root.is_on(probe):
            needed += root.space_needed(probe)
        free = free_space(probe)
        if free is None or needed <= free:
            return
        needed_text, free_text = format_apart(needed, free, "bytes")
        folder = f"the work folder on {self._target_name}"
        if probe.workdir_space.in_memory:
            folder += ", which is in memory,"
        largest = max(self.payload.files.values(), key=lambda file: file.size).name
        if largest == ROOT_NAME:
            largest = "the root"
        raise UsageError(
            f"the subject's files take {needed_text}, and {folder} has {free_text} free; send less"
            f" (the largest is {largest}), make room there, or give a board another `workdir`"
        )

    def check_libraries(
        self, target: TargetInfo, probe: Probe, *, only_c_library: bool = False
    ) -> None:
        """With --list, the loaders of glibc and musl resolve the libraries and run no code."""
        binary, payload = self._binary, self.payload
        if not binary.is_dynamic or (payload.root and "mounts" not in target.capabilities):
            return
        loader = [str(binary.loader)]
        if payload.loader:
            loader = [payload.loader, "--library-path", LIBRARIES]
        program = self._in_root.path if self._in_root else payload.program
        payload.deploy(probe, FOLDER)
        script = Script(FOLDER, _LOADER_TIMEOUT, virtual=target.counts_instructions)
        payload.enter(script)
        script.spawn([*loader, "--list", program], payload.env)
        script.await_exit()
        trace = probe.run(script)
        output = (trace.stderr.content + trace.stdout.content).decode(errors="replace")
        problem = find_problem(output, binary, "the root" if payload.root else "`libraries`")
        if problem and (problem.is_of_c_library or not only_c_library):
            raise UsageError(
                f"{binary.path}: cannot be loaded on {target.name} ({problem.what}); {problem.fix}"
            )
        if trace.exit_signal == signal.SIGILL:
            raise UsageError(
                f"{binary.path}: its loader {loader[0]} died of SIGILL on {target.name}, so it is"
                " built for another CPU; use a C library for this one"
            )
