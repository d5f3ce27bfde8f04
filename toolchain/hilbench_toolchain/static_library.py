"""From one object file to a static library that other people's compilers can link.

This is the work of binutils' objcopy, which zig's own objcopy cannot do.
"""

import io
import struct
from importlib.metadata import version
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Section, SymbolTableSection

from hilbench_base.cache import cached, content_key
from hilbench_toolchain.compiler import zig_tool

# Pairs of tag and value, from the build attributes in Arm's "Addenda to the ABI". Tag 6 is the
# architecture, 7 its profile, and 8 and 9 allow the Arm and Thumb instruction sets.
ARMV7_A = bytes([6, 10, 7, ord("A"), 8, 1, 9, 2])
ARMV7E_M = bytes([6, 13, 7, ord("M"), 9, 2])
# The stack is aligned to 8, and no function takes or returns a float, so both float ABIs may link.
# Nothing is said of the size of an enum, which the headers' functions do not use.
_ANY_FLOAT_ABI = bytes([24, 1, 25, 1, 28, 3])
_ARM_EABI_5 = 0x05000000  # e_flags, with neither float ABI


def archive(name: str, object_file: Path, arm_attributes: bytes | None) -> Path:
    """libNAME.a, which exports only the symbols that begin with NAME_."""
    key = content_key(name, version("ziglang"), object_file, arm_attributes or b"", Path(__file__))

    def build(folder: Path) -> None:
        member = folder / f"{name}.o"
        image = _ObjectFile(object_file.read_bytes())
        image.export_only(f"{name}_")
        if arm_attributes:
            image.set_arm_attributes(arm_attributes + _ANY_FLOAT_ABI)
        if arm_attributes == ARMV7E_M:
            # A firmware's own objects have no such note, and its linker warns of the mixture.
            image.drop_section(".note.GNU-stack")
        member.write_bytes(image.content)
        zig_tool("ar", ["rcsD", "--format=gnu", str(folder / f"lib{name}.a"), str(member)])
        member.unlink()

    return cached("programs", key, build) / f"lib{name}.a"


class _ObjectFile:
    """A little-endian relocatable ELF file. Each change is made in place, and moves no section."""

    def __init__(self, content: bytes) -> None:
        self._elf = ELFFile(io.BytesIO(content))
        self.content = bytearray(content)

    def export_only(self, prefix: str) -> None:
        """Makes the other symbols that it defines local. ELF wants those first in the table."""
        table = self._elf.get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        symbols = list(table.iter_symbols())
        local, shared = [], []
        for index, symbol in enumerate(symbols):
            is_internal = symbol["st_shndx"] != "SHN_UNDEF" and not symbol.name.startswith(prefix)
            if is_internal or symbol["st_info"]["bind"] == "STB_LOCAL":
                symbol["st_info"]["bind"] = "STB_LOCAL"
                local.append(index)
            else:
                shared.append(index)
        order = local + shared
        entries = (self._elf.structs.Elf_Sym.build(symbols[index].entry) for index in order)
        self._write(table["sh_offset"], b"".join(entries))
        self._change_header(table, "sh_info", len(local))
        self._renumber_relocations({old: new for new, old in enumerate(order)})

    def set_arm_attributes(self, pairs: bytes) -> None:
        """`pairs` must be shorter than what the compiler wrote."""
        section = self._elf.get_section_by_name(".ARM.attributes")
        assert section is not None
        of_file = struct.pack("<BI", 1, 5 + len(pairs)) + pairs
        attributes = b"A" + struct.pack("<I6s", 10 + len(of_file), b"aeabi") + of_file
        assert len(attributes) <= section["sh_size"]
        self._write(section["sh_offset"], attributes)
        self._change_header(section, "sh_size", len(attributes))
        self._elf.header["e_flags"] = _ARM_EABI_5
        self._write(0, self._elf.structs.Elf_Ehdr.build(self._elf.header))

    def drop_section(self, name: str) -> None:
        section = self._elf.get_section_by_name(name)
        assert section is not None
        self._change_header(section, "sh_type", "SHT_NULL")

    def _renumber_relocations(self, numbers: dict[int, int]) -> None:
        """A relocation's second word holds its symbol's number, above its type."""
        word, type_bits = (4, 8) if self._elf.elfclass == 32 else (8, 32)
        for section in self._elf.iter_sections():
            if not isinstance(section, RelocationSection):
                continue
            start = section["sh_offset"]
            for at in range(start + word, start + section["sh_size"], section["sh_entsize"]):
                info = int.from_bytes(self.content[at : at + word], "little")
                symbol, kind = divmod(info, 1 << type_bits)
                self._write(at, (numbers[symbol] << type_bits | kind).to_bytes(word, "little"))

    def _change_header(self, section: Section, field: str, value: int | str) -> None:
        index = self._elf.get_section_index(section.name)
        section.header[field] = value
        at = self._elf["e_shoff"] + index * self._elf["e_shentsize"]
        self._write(at, self._elf.structs.Elf_Shdr.build(section.header))

    def _write(self, at: int, data: bytes) -> None:
        self.content[at : at + len(data)] = data
