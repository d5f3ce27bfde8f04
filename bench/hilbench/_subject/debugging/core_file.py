"""Writes a snapshot as an ELF core file, laid out as Linux's own are. See core(5) and elf(5)."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from elftools.elf.enums import ENUM_E_MACHINE

from hilbench._probe.snapshots import CapturedThread, Snapshot
from hilbench._symbols.machines import Machine
from hilbench._symbols.memory import Region

_ET_CORE = 4
_PT_LOAD, _PT_NOTE = 1, 4
_PN_XNUM = 0xFFFF  # one more than the most segments that a plain header can count
_NT_PRSTATUS, _NT_PRPSINFO, _NT_AUXV, _NT_FILE = 1, 3, 6, 0x46494C45
_PAGE = 4096  # the unit of NT_FILE's offsets


class _Segment(NamedTuple):
    """A range of memory. With no content, it is all zero."""

    start: int
    size: int
    access: str
    content: bytes | bytearray


def _padded(data: bytes, multiple: int = 4) -> bytes:
    return data + bytes(-len(data) % multiple)


def _note(owner: str, kind: int, content: bytes) -> bytes:
    name = f"{owner}\0".encode()
    return struct.pack("<III", len(name), len(content), kind) + _padded(name) + _padded(content)


def _status(thread: CapturedThread, signal: int, word: str) -> bytes:
    """struct elf_prstatus. The masks, the other ids and the times are left at zero."""
    size = struct.calcsize(f"<{word}")
    head = struct.pack(f"<i8xh2x{2 * size}xi12x{8 * size}x", signal, signal, thread.tid)
    return _padded(head + thread.registers + struct.pack("<i", bool(thread.float_registers)), size)


def _process_info(snapshot: Snapshot, word: str) -> bytes:
    """struct elf_prpsinfo, with the process's name in place of its arguments."""
    first = next((each for each in snapshot.threads if each.tid == snapshot.process), None)
    name = (first or snapshot.threads[0]).name.encode()[:15]
    before_ids = 12 if word == "I" else 24
    return struct.pack(f"<{before_ids}xi12x16s80s", snapshot.process, name, name)


def _mapped_files(snapshot: Snapshot, word: str) -> bytes:
    regions = [region for region in snapshot.regions if region.path.startswith("/")]
    numbers = [len(regions), _PAGE]
    for region in regions:
        numbers += [region.start, region.end, region.offset // _PAGE]
    names = "".join(f"{region.path}\0" for region in regions).encode()
    return struct.pack(f"<{len(numbers)}{word}", *numbers) + names


def _notes(snapshot: Snapshot, machine: Machine, word: str, signal: int) -> Iterator[bytes]:
    """gdb takes the first thread for the one that faulted."""
    yield _note("CORE", _NT_PRPSINFO, _process_info(snapshot, word))
    for thread in snapshot.threads:
        yield _note("CORE", _NT_PRSTATUS, _status(thread, signal, word))
        if thread.float_registers:
            yield _note(*machine.float_note, thread.float_registers)
    yield _note("CORE", _NT_AUXV, snapshot.auxv)
    yield _note("CORE", _NT_FILE, _mapped_files(snapshot, word))


def _runs(pieces: list[tuple[int, bytes]]) -> list[tuple[int, bytearray]]:
    """Joins pieces that touch or overlap. They are in order of address."""
    runs: list[tuple[int, bytearray]] = []
    for address, data in pieces:
        if runs and address <= runs[-1][0] + len(runs[-1][1]):
            start, content = runs[-1]
            content += data[start + len(content) - address :]
        else:
            runs.append((address, bytearray(data)))
    return runs


def _segments(region: Region, pieces: list[tuple[int, bytes]]) -> Iterator[_Segment]:
    """Where a file is mapped, what was not captured is left out, and gdb reads it from the file."""
    at = region.start
    for start, content in [*_runs(pieces), (region.end, bytearray())]:
        if start > at and not region.path.startswith("/"):
            yield _Segment(at, start - at, region.access, b"")
        if content:
            yield _Segment(start, len(content), region.access, content)
        at = start + len(content)


def _all_segments(snapshot: Snapshot) -> Iterator[_Segment]:
    pieces = sorted(snapshot.pieces.items(), reverse=True)
    for region in snapshot.regions:
        inside = []
        while pieces and pieces[-1][0] < region.end:
            inside.append(pieces.pop())
        if inside or region.access.startswith("r"):
            yield from _segments(region, inside)


def _program_header(word: str, kind: int, offset: int, segment: _Segment) -> bytes:
    flags = sum(bit for letter, bit in (("r", 4), ("w", 2), ("x", 1)) if letter in segment.access)
    place = (offset, segment.start, 0, len(segment.content), segment.size)
    if word == "I":
        return struct.pack("<8I", kind, *place, flags, 1)
    return struct.pack("<2I6Q", kind, flags, *place, 1)


def write_core(file: BinaryIO, snapshot: Snapshot, machine: Machine, signal: int) -> None:
    word = "I" if machine.word == 4 else "Q"  # as `struct` spells it
    number = ENUM_E_MACHINE[machine.elf_machine]
    notes = _Segment(0, 0, "", b"".join(_notes(snapshot, machine, word, signal)))
    segments = list(_all_segments(snapshot))
    if len(segments) + 1 >= _PN_XNUM:  # the zeros are the least loss
        segments = [segment for segment in segments if segment.content][: _PN_XNUM - 2]
    entries = [(_PT_NOTE, notes), *((_PT_LOAD, segment) for segment in segments)]

    header = struct.Struct(f"<4s3B9xHHI3{word}I3H6x")
    entry_size = len(_program_header(word, _PT_NOTE, 0, notes))
    identity = (b"\x7fELF", 1 if word == "I" else 2, 1, 1, _ET_CORE, number, 1)
    file.write(header.pack(*identity, 0, header.size, 0, 0, header.size, entry_size, len(entries)))
    offset = header.size + entry_size * len(entries)
    for kind, segment in entries:
        file.write(_program_header(word, kind, offset, segment))
        offset += len(segment.content)
    for _, segment in entries:
        file.write(segment.content)
