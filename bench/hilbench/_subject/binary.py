"""Whether a binary can run on a target, told from its ELF header before anything is sent."""

import os
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from hilbench_base.architectures import Arch
from hilbench_base.errors import UsageError

_MACHINES = {"EM_ARM": "armv7", "EM_AARCH64": "aarch64", "EM_X86_64": "x86_64"}
_HARD_FLOAT_ABI = 0x400


class Binary:
    """An ELF program or library, or a script that begins with `#!`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.arch: str | None = None  # a script has none
        self.loader: str | None = None
        self.needs_vfp = False
        self.needed: list[str] = []  # shared libraries
        self.soname: str | None = None
        if not path.is_file():
            raise UsageError(f"{path}: no such binary; build it, or correct the path")
        if not os.access(path, os.R_OK):
            raise UsageError(f"{path}: not readable; check its permissions")
        with path.open("rb") as file:
            first_line = file.readline(256)
            if first_line.startswith(b"#!"):
                if first_line.endswith(b"\r\n"):
                    raise UsageError(
                        f"{path}: Linux cannot run a script with CRLF line ends; save it with LF"
                    )
                self.loader = next(iter(os.fsdecode(first_line[2:]).split()), None)
                return
            try:
                self._read_header(ELFFile(file))
            except (ELFError, ValueError, OverflowError, OSError):
                raise UsageError(
                    f"{path}: neither a whole ELF program nor a #! script; give a Linux executable"
                ) from None

    def _read_header(self, elf: ELFFile) -> None:
        machine = str(elf["e_machine"])
        self.arch = _MACHINES.get(machine, machine.removeprefix("EM_")) + (
            "" if elf.little_endian else " big-endian"
        )
        self.needs_vfp = self.arch == "armv7" and bool(elf["e_flags"] & _HARD_FLOAT_ABI)
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
            raise ValueError
        size = self.path.stat().st_size
        for segment in elf.iter_segments():
            if segment["p_type"] == "PT_LOAD" and segment["p_offset"] + segment["p_filesz"] > size:
                raise ValueError
            if segment["p_type"] == "PT_INTERP":
                self.loader = os.fsdecode(segment.data().rstrip(b"\0"))
            if isinstance(segment, DynamicSegment):
                tags: list[Any] = list(segment.iter_tags())  # a tag's attributes depend on its type
                self.needed = [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"]
                self.soname = next(
                    (tag.soname for tag in tags if tag["d_tag"] == "DT_SONAME"), None
                )

    def check_arch(self, target: str, arch: Arch) -> None:
        if self.arch not in (None, arch):
            raise UsageError(
                f"{self.path}: built for another architecture: it is {self.arch}, and {target} is {arch}; "
                f"build it for {arch}, or choose a target that is {self.arch}"
            )
