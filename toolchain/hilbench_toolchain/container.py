"""The frame of a model file, and the items in its sections. engine/core/container.c reads them."""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from hilbench_base.errors import UsageError

_ALIGN = 16
_HEADER = struct.Struct("<4sHHII")
_ENTRY = struct.Struct("<4sII")
_CHECKSUM = struct.Struct("<II")
_MAX_BYTES = 1 << 30


class Section:
    """A tagged part of a model file. Each method appends an item, aligned as the engine expects."""

    def __init__(self, tag: bytes, content: bytes = b"") -> None:
        self.tag = tag
        self.content = content

    def words(self, *values: int) -> None:
        self.content = _padded(self.content, 4) + struct.pack(f"<{len(values)}I", *values)

    def array(self, content: bytes) -> None:
        self.content = _padded(self.content, _ALIGN) + content

    def strings(self, texts: Sequence[str]) -> None:
        encoded = [text.encode() for text in texts]
        offsets = [0, *accumulate(map(len, encoded))]
        self.words(len(texts), offsets[-1])
        self.array(struct.pack(f"<{len(offsets)}I", *offsets))
        self.array(b"".join(encoded))


class Reader:
    """Reads a section's items in the order written. Raises ValueError for one that is cut short."""

    def __init__(self, section: Section) -> None:
        self._section = section
        self._offset = 0

    def words(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self._take(4 * count, 4))

    def array(self, size: int) -> bytes:
        return self._take(size, _ALIGN)

    def strings(self) -> list[str]:
        count, size = self.words(2)
        offsets = [offset for (offset,) in struct.iter_unpack("<I", self.array(4 * (count + 1)))]
        content = self.array(size)
        if offsets != sorted(offsets) or offsets[-1] > size:
            raise ValueError("strings overlap")
        return [content[start:end].decode() for start, end in pairwise(offsets)]

    def _take(self, size: int, align: int) -> bytes:
        start = self._offset + -self._offset % align
        self._offset = start + size
        if self._offset > len(self._section.content):
            raise ValueError(f"section {self._section.tag.decode('latin-1')!r} is too short")
        return self._section.content[start : self._offset]


def pack(magic: bytes, version: int, layers: int, sections: Sequence[Section]) -> bytes:
    """The file without its checksum, which `seal` adds."""
    start = len(_padded(bytes(_HEADER.size + _ENTRY.size * len(sections)), _ALIGN))
    directory = body = b""
    for section in sections:
        directory += _ENTRY.pack(section.tag, start + len(body), len(section.content))
        body += _padded(section.content, _ALIGN)
    header = _HEADER.pack(magic, version, layers, start + len(body) + _CHECKSUM.size, len(sections))
    return _padded(header + directory, _ALIGN) + body


def sealed_size(unsealed: bytes) -> int:
    return len(unsealed) + _CHECKSUM.size


def seal(unsealed: bytes) -> bytes:
    """Appends the checksum, as `container_checksum` in the engine computes it."""
    mixed = 1
    total = 0
    for (word,) in struct.iter_unpack("<I", unsealed):
        mixed = ((mixed << 13 | mixed >> 19) + word) * 0x9E3779B1 & 0xFFFFFFFF
        total += mixed
    return unsealed + _CHECKSUM.pack(mixed, total & 0xFFFFFFFF)


def read_model_file(path: Path) -> bytes:
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size > _MAX_BYTES):
            raise UsageError(
                f"{path}: not a model file, "
                f"which is a regular file of at most {_MAX_BYTES >> 30} GiB"
            )
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: cannot read it ({error.strerror})") from None


def unpack(content: bytes, magic: bytes, newest_version: int) -> tuple[int, list[Section]]:
    """The layer count and the sections of a sealed file.

    Raises ValueError for a frame that an engine would refuse.
    """
    if len(content) < _HEADER.size + _CHECKSUM.size or not content.startswith(magic):
        raise ValueError(f"it does not begin with a {magic.decode()} header")
    _, version, layers, size, count = _HEADER.unpack_from(content)
    if not 1 <= version <= newest_version:
        raise ValueError(
            f"its format is {version}, and the newest that this release knows is {newest_version}"
        )
    if size != len(content) or size % _CHECKSUM.size:
        raise ValueError(f"it declares {size:,} bytes and has {len(content):,}")
    if seal(content[: -_CHECKSUM.size]) != content:
        raise ValueError("its checksum is wrong")
    if _HEADER.size + _ENTRY.size * count > size:
        raise ValueError("its directory is longer than the file")
    entries = list(_ENTRY.iter_unpack(content[_HEADER.size : _HEADER.size + _ENTRY.size * count]))
    if any(start % _ALIGN or start + length > size for _, start, length in entries):
        raise ValueError("a section is misplaced")
    if sum(length for _, _, length in entries) > size:
        raise ValueError("its sections overlap")
    return layers, [Section(tag, content[start : start + length]) for tag, start, length in entries]


def _padded(content: bytes, multiple: int) -> bytes:
    return content + bytes(-len(content) % multiple)
