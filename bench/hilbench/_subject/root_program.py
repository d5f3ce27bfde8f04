"""Whether a root has all that it takes to start a program, told on the host."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from hilbench._subject.binary import Binary
from hilbench_base.architectures import Arch
from hilbench_base.errors import UsageError
from hilbench_images.root_tree import Entry, RootTree

_MOST_INTERPRETERS = 4  # scripts that are each other's, as in Linux


def path_in_root(tree: RootTree, binary: Path) -> str | None:
    """The binary's path inside the root, or None for a binary on the host that is sent with it."""
    if binary.is_absolute() and tree.find_file(str(binary)):
        return str(binary)
    # Links are left alone, since a program may act on the name that it is given.
    on_host, top = (Path(os.path.normpath(path.absolute())) for path in (binary, tree.folder))
    if on_host.is_relative_to(top):
        return f"/{on_host.relative_to(top)}"
    if binary.is_absolute():
        return str(binary)
    if not binary.is_file():
        hint = "a path inside the root begins with /"
        raise UsageError(f"{binary}: no such binary on the host; {hint}")
    return None


class RootProgram:
    """A program, and the interpreters and loader that the root starts it with.

    Attributes:
        binary: The program itself, as a file on the host.
        executable: The ELF program that runs: the same, or a script's interpreter.
        path: Where the subject finds `executable`.
    """

    def __init__(self, tree: RootTree, path: Path, target_name: str, archs: Sequence[Arch]) -> None:
        """Raises UsageError if the root lacks one of them, or one is for another architecture."""
        self._tree = tree
        self._target = (target_name, archs)
        self.inside = path_in_root(tree, path)
        self.path = self.inside or f"./{path.name}"
        if self.inside:
            self.binary = self._program(self.inside, "the binary")
        else:
            self.binary = Binary(path)
            self.binary.check_arch(target_name, archs)
        self.executable = self.binary
        for _ in range(_MOST_INTERPRETERS + 1):
            if self.executable.arch:
                break
            self._follow_shebang()
        else:
            raise UsageError(
                f"{tree.folder}: the interpreters of {path} are all scripts; name a program"
            )
        if self.executable.loader:
            self._check_loader(self._program(self.executable.loader, f"the loader of {self.path}"))

    def _check_loader(self, loader: Binary) -> None:
        program = self.executable
        is_float_mixed = (program.needs_vfp and loader.is_soft_float) or (
            program.is_soft_float and loader.needs_vfp
        )
        if loader.arch != program.arch or is_float_mixed:
            raise UsageError(
                f"{self._tree.folder}: {self.path} is {program.abi}, and its loader"
                f" {program.loader} is {loader.abi}; give it a root of its own kind"
            )

    def check_shell(self) -> None:
        shells = [self._tree.find_file(f"{folder}/sh") for folder in ("/bin", "/usr/bin")]
        if not any(shells):
            problem = "the root lacks /bin/sh, in which `setup` and `teardown` run"
            raise UsageError(f"{self._tree.folder}: {problem}; add a shell to it")

    def _follow_shebang(self) -> None:
        script, role = self.executable, f"the interpreter of {self.path}"
        if not script.loader or not script.loader.startswith("/"):
            raise UsageError(f"{script.path}: its #! line must give an absolute path")
        self.path = script.loader
        self.executable = self._program(script.loader, role)
        if PurePosixPath(script.loader).name == "env":
            self._check_found_by_env(script.loader_argument, role)

    def _check_found_by_env(self, name: str | None, role: str) -> None:
        """It may be in any folder, since `env` may set PATH."""
        if not name or name.startswith("-") or "/" in name or "=" in name:
            return
        candidates = (path for path in self._tree.entries if path.endswith(f"/{name}"))
        if not any(_is_executable(self._tree.find_file(path)) for path in candidates):
            raise UsageError(f"{self._tree.folder}: the root lacks {name}, {role}; add it")

    def _program(self, path: str, role: str) -> Binary:
        tree = self._tree
        entry = tree.find_file(path)
        if not entry:
            problem = f"the root {tree.why_no_file(path)}, which is {role}"
            raise UsageError(f"{tree.folder}: {problem}; add it, or correct the path")
        binary = Binary(tree.source(entry))
        binary.check_arch(*self._target)
        if not _is_executable(entry):
            raise UsageError(f"{binary.path}: {role} is not executable; chmod +x it")
        return binary


def _is_executable(entry: Entry | None) -> bool:
    return bool(entry and entry.mode & stat.S_IXUSR)
