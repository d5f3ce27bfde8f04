"""Whether a binary can run on a target, told from its ELF header before anything is sent."""

import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.errors import UsageError

_LONGEST_SHEBANG = 256
_ELF_MAGIC = b"\x7fELF"
_ARM_EABI_VERSION = 0xFF000000  # in e_flags
# The start of glibc's ABI note for Linux: the sizes of its name and its content, its type, its name
# and the system. Three numbers follow.
_ABI_NOTE = struct.pack("<3I4sI", 4, 16, 1, b"GNU", 0)
_LARGEST_NOTES = 4096  # bytes


def elf_file(path: Path) -> "Binary | None":
    """None for a file that is no whole ELF program or library."""
    try:
        with path.open("rb") as file:
            return Binary(path) if file.read(len(_ELF_MAGIC)) == _ELF_MAGIC else None
    except (UsageError, OSError):
        return None


class Binary:
    """An ELF program or library, or a script that begins with `#!`.

    Attributes:
        arch: Our name for its architecture, or else ELF's. A script has none.
        loader: The dynamic loader that it asks for, or a script's interpreter.
        loader_offset: Where in an ELF program that path is.
        loader_argument: The first word that a script gives its interpreter.
        needs_vfp: Whether it is built for a floating-point unit that some CPUs lack.
        is_soft_float: Whether it says that it passes floats without that unit's registers.
        oldest_kernel: The oldest Linux that its C library was built for, if it says.
        needed: The shared libraries that it names.
        soname: The name that it is loaded under, if it is a library.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.arch: str | None = None
        self.loader: str | None = None
        self.loader_offset = 0
        self.loader_argument: str | None = None
        self.needs_vfp = False
        self.is_soft_float = False
        self.oldest_kernel: tuple[int, ...] | None = None
        self._displacements: list[int] = []  # of each segment's address from its place in the file
        self.needed: list[str] = []
        self.soname: str | None = None
        if not path.is_file():
            raise UsageError(f"{path}: no such binary; build it, or correct the path")
        if not os.access(path, os.R_OK):
            raise UsageError(f"{path}: not readable; check its permissions")
        with path.open("rb") as file:
            first_line = file.readline(_LONGEST_SHEBANG)
            if first_line.startswith(b"#!"):
                self._read_shebang(first_line)
                return
            try:
                elf = ELFFile(file)
                self._read_header(elf)
                self._read_segments(elf)
            except (ELFError, ValueError, OverflowError, OSError):
                problem = "neither a whole ELF program nor a #! script"
                raise UsageError(f"{path}: {problem}; give a Linux executable") from None

    def _read_shebang(self, line: bytes) -> None:
        if line.endswith(b"\r\n"):
            problem = "Linux cannot run a script with CRLF line ends"
            raise UsageError(f"{self.path}: {problem}; save it with LF")
        command = os.fsdecode(line.removeprefix(b"#!")).split()
        self.loader = command[0] if command else None
        self.loader_argument = command[1] if len(command) > 1 else None

    def _read_header(self, elf: ELFFile) -> None:
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
            raise ValueError("neither a program nor a library")
        machine = str(elf["e_machine"])
        self.arch = machine.removeprefix("EM_")
        for name, architecture in ARCHITECTURES.items():
            if architecture.elf_machine == machine:
                self.arch = name
                self.needs_vfp = bool(elf["e_flags"] & architecture.hard_float_flag)
                self.is_soft_float = bool(elf["e_flags"] & architecture.soft_float_flag)
                if elf.elfclass != (32 if name == "armv7" else 64):
                    self.arch = f"{elf.elfclass}-bit {machine.removeprefix('EM_')}"
        if self.arch == "armv7" and not elf["e_flags"] & _ARM_EABI_VERSION:
            self.arch = "ARM with the old ABI"
        if not elf.little_endian:
            self.arch += " big-endian"

    def _read_segments(self, elf: ELFFile) -> None:
        size = self.path.stat().st_size
        for segment in elf.iter_segments():
            if segment["p_type"] == "PT_LOAD" and segment["p_offset"] + segment["p_filesz"] > size:
                raise ValueError("the file is cut short")
            if segment["p_type"] == "PT_LOAD" and segment["p_filesz"]:
                self._displacements.append(segment["p_vaddr"] - segment["p_offset"])
            if segment["p_type"] == "PT_NOTE" and segment["p_filesz"] <= _LARGEST_NOTES:
                self._read_notes(segment.data())
            if segment["p_type"] == "PT_INTERP":
                self.loader = os.fsdecode(segment.data().rstrip(b"\0"))
                self.loader_offset = segment["p_offset"]
            if isinstance(segment, DynamicSegment):
                tags: list[Any] = list(segment.iter_tags())  # a tag's attributes depend on its type
                self.needed = [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"]
                sonames = [tag.soname for tag in tags if tag["d_tag"] == "DT_SONAME"]
                self.soname = sonames[0] if sonames else None

    def _read_notes(self, notes: bytes) -> None:
        version = notes.partition(_ABI_NOTE)[2][:12]
        if len(version) == 12:
            self.oldest_kernel = struct.unpack("<3I", version)

    def fits_pages_of(self, size: int) -> bool:
        """Whether a kernel with pages of that size can map its segments."""
        return all(displacement % size == 0 for displacement in self._displacements)

    @property
    def abi(self) -> str:
        """Such as "hard-float armv7"."""
        if self.needs_vfp or self.is_soft_float:
            return f"{'hard' if self.needs_vfp else 'soft'}-float {self.arch}"
        return self.arch or "a script"

    @property
    def is_dynamic(self) -> bool:
        """Whether it is a dynamically linked ELF program."""
        return bool(self.arch and self.loader)

    def check_arch(self, target: str, archs: Sequence[Arch]) -> None:
        """`archs` are those that the target may run."""
        if self.arch is None or self.arch in archs:
            return
        choices = " or ".join(archs)
        fix = f"build it for {choices}"
        if self.arch in ARCHITECTURES:
            fix += f", or choose a target that is {self.arch}"
        raise UsageError(
            f"{self.path}: built for another architecture: it is {self.arch}, and {target} is"
            f" {choices}; {fix}"
        )
