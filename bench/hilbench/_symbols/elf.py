"""An ELF file, read a part at a time and within limits."""

import ctypes
import io
import os
import zlib
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from elftools.elf.elffile import ELFFile

from hilbench._symbols.cursor import Cursor, DamagedError
from hilbench._symbols.machines import machine_of_elf

MAX_SECTION_SIZE = 512 << 20  # bytes, once unpacked
_MAX_HEADERS = 4096  # of sections, and of segments
_MAX_NOTES_SIZE = 4096  # bytes that are searched for a build id
_SHF_EXECINSTR, _SHF_COMPRESSED = 0x4, 0x800
_PF_X = 1
_NT_GNU_BUILD_ID = 3
_ZLIB, _ZSTD = 1, 2


class Segment(NamedTuple):
    """A program header."""

    kind: str | int  # such as PT_LOAD
    address: int
    offset: int
    size: int  # in the file
    is_code: bool


class Section(NamedTuple):
    """A section header."""

    name: str
    kind: str | int  # such as SHT_SYMTAB
    address: int
    offset: int
    size: int
    flags: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _SHF_EXECINSTR)


class Elf:
    """A little-endian program, library or debug file. Addresses are the file's own."""

    def __init__(self, source: Path | bytes) -> None:
        """Raises DamagedError."""
        self.path = source if isinstance(source, Path) else None
        self._stream = _open(source)
        try:
            self.size = self._stream.seek(0, os.SEEK_END)
            self._read_headers()
        except Exception as error:  # pyelftools raises many kinds
            self.close()
            raise DamagedError("it is damaged, or no ELF file for a known machine") from error

    def _read_headers(self) -> None:
        file = ELFFile(self._stream)
        if not file.little_endian:
            raise DamagedError("it is big-endian")
        machine = machine_of_elf(file["e_machine"], file.elfclass // 8)
        if machine is None:
            raise DamagedError("it is for an unknown machine")
        self.machine = machine
        self.entry: int = file["e_entry"]
        self.segments: list[Segment] = []
        for index in range(min(file["e_phnum"], _MAX_HEADERS)):
            raw = self.read_at(file["e_phoff"] + index * file["e_phentsize"], 64)
            header = file.structs.Elf_Phdr.parse(raw)
            place = header.p_vaddr, header.p_offset, header.p_filesz
            self.segments.append(Segment(header.p_type, *place, bool(header.p_flags & _PF_X)))
        self.loaded = [segment for segment in self.segments if segment.kind == "PT_LOAD"]
        self.sections: list[Section] = []
        # A program runs without its section headers, so it is read without them too.
        count, size = file["e_shnum"], file.structs.Elf_Shdr.sizeof()
        table = self.read_at(file["e_shoff"], min(count, _MAX_HEADERS) * size)
        if len(table) < count * size or file["e_shstrndx"] >= count:
            return
        headers = [file.structs.Elf_Shdr.parse(table[n * size :][:size]) for n in range(count)]
        for header in headers:
            name = self.read_at(headers[file["e_shstrndx"]].sh_offset + header.sh_name, 64)
            place = header.sh_addr, header.sh_offset, header.sh_size
            text = name.partition(b"\0")[0].decode(errors="replace")
            self.sections.append(Section(text, header.sh_type, *place, header.sh_flags))

    def close(self) -> None:
        self._stream.close()

    def read_at(self, offset: int, size: int) -> bytes:
        """Bytes by their place in the file: fewer at its end."""
        size = min(size, self.size - offset)
        if offset < 0 or size <= 0:
            return b""
        if size > MAX_SECTION_SIZE:
            raise DamagedError(f"a section has more than {MAX_SECTION_SIZE >> 20} MiB")
        self._stream.seek(offset)
        return self._stream.read(size)

    def read(self, address: int, size: int) -> bytes:
        """Bytes by their address: fewer at the end of their segment."""
        for segment in self.loaded:
            inside = address - segment.address
            if 0 <= inside < segment.size:
                return self.read_at(segment.offset + inside, min(size, segment.size - inside))
        return b""

    def segment(self, kind: str) -> Segment | None:
        return next((segment for segment in self.segments if segment.kind == kind), None)

    def section(self, name: str) -> Section | None:
        """The section of this name, if the file holds its content."""
        names = (name, name.replace(".debug_", ".zdebug_"))
        for section in self.sections:
            if section.name in names and section.kind != "SHT_NOBITS" and section.size:
                return section
        return None

    def content(self, name: str) -> bytes:
        """A section, unpacked. It is empty if there is none."""
        section = self.section(name)
        if section is None:
            return b""
        cursor = Cursor(self.read_at(section.offset, section.size))
        if len(cursor.content) < section.size:
            raise DamagedError(f"{name} is cut off")
        if section.flags & _SHF_COMPRESSED:
            method, size, _ = (cursor.unsigned(self.machine.word) for _ in range(3))
            return _unpack(name, method & 0xFFFFFFFF, cursor.content[cursor.position :], size)
        if section.name.startswith(".zdebug_"):
            return _unpack(name, _ZLIB, cursor.content[12:], int.from_bytes(cursor.content[4:12]))
        return cursor.content

    @cached_property
    def build_id(self) -> str | None:
        # A debug file's program headers may give the offsets of the file that it came from.
        places = [(part.offset, part.size) for part in self.sections if part.kind == "SHT_NOTE"]
        places += [(part.offset, part.size) for part in self.segments if part.kind == "PT_NOTE"]
        for offset, size in places:
            notes = Cursor(self.read_at(offset, min(size, _MAX_NOTES_SIZE)))
            try:
                while not notes.is_at_end:
                    name_size, size, kind = (notes.unsigned(4) for _ in range(3))
                    name, value = notes.take(name_size + -name_size % 4), notes.take(size)
                    if (name, kind) == (b"GNU\0", _NT_GNU_BUILD_ID) and value:
                        return value.hex()
                    notes.position += -size % 4
            except DamagedError:
                continue
        return None


def _open(source: Path | bytes) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    try:
        if not source.is_file():  # opening a pipe would wait
            raise DamagedError("there is no such file")
        return source.open("rb")
    except OSError as error:
        raise DamagedError(f"it cannot be read ({error.strerror})") from error


def _unpack(name: str, method: int, packed: bytes, size: int) -> bytes:
    if size > MAX_SECTION_SIZE:
        raise DamagedError(f"{name} has more than {MAX_SECTION_SIZE >> 20} MiB")
    content = b""
    if method == _ZSTD:
        content = _unpack_zstd(name, packed, size)
    elif method == _ZLIB:
        try:
            content = zlib.decompressobj().decompress(packed, size + 1)
        except zlib.error as error:
            raise DamagedError(f"{name} cannot be unpacked") from error
    if len(content) != size:
        raise DamagedError(f"{name} cannot be unpacked")
    return content


def _unpack_zstd(name: str, packed: bytes, size: int) -> bytes:
    try:
        decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress  # apt itself needs it
    except OSError as error:
        raise DamagedError(f"{name} is packed with zstd, and this host has no libzstd") from error
    decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    decompress.restype = ctypes.c_size_t
    content = ctypes.create_string_buffer(size)
    return content.raw if decompress(content, size, packed, len(packed)) == size else b""
