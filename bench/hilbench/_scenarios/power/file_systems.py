"""The file systems whose power can be cut in a guest, each as a device would have it."""

import abc
import math
import os
import struct
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from hilbench._scenarios.power.disk_log import Write
from hilbench_base.processes import tool_output

FileSystemName = Literal["ext4", "vfat", "ubifs"]

# As disk/disk.h has them, in bytes.
SECTOR = 512
BLOCK = 4096
_RAW_PAGE = 2048 + 64
_RAW_ERASE_BLOCK = 64 * _RAW_PAGE
_MIB = 1 << 20


class Piece(NamedTuple):
    """A part of a chunk of the device, and where in the log its content is."""

    offset: int
    size: int
    source: int  # -1 if it is erased


class FileSystem(abc.ABC):
    """A file system on its device, with room for `size` bytes of files."""

    name: ClassVar[FileSystemName]
    modules: ClassVar[Sequence[str]]
    has_cache: ClassVar[bool] = True  # for writes, in the device
    options: ClassVar[str] = ""  # for mount
    options_to_fill: ClassVar[str] = ""  # more of them, while the subject's files are copied in
    usual_space: ClassVar[int] = 256 * _MIB  # free, unless the scenario says
    chunk_size: ClassVar[int] = BLOCK  # in which the device is put back
    advice: ClassVar[str] = ""  # what it does not promise, for a subject that fails on it

    def __init__(self, size: int) -> None:
        self.size = size

    def bookkeeping(self, entries: Sequence[Write]) -> set[Write]:
        return set()

    def pieces(self, writes: Sequence[Write]) -> list[Piece]:
        """What those writes leave, in the order of the chunks."""
        latest: dict[tuple[int, int], Piece] = {}
        for write in writes:
            latest.pop((write.offset, write.size), None)
            latest[write.offset, write.size] = Piece(write.offset, write.size, write.source)
        return sorted(latest.values(), key=lambda piece: piece.offset // self.chunk_size)


class BlockFileSystem(FileSystem):
    """One for a disk with a write cache, such as an SD card."""

    @property
    @abc.abstractmethod
    def blocks(self) -> int: ...

    @abc.abstractmethod
    def format(self) -> dict[int, bytes]:
        """The blocks of an empty one that are not all zeros, by number."""


class Ext4(BlockFileSystem):
    """With a journal, in the usual ordered mode."""

    name = "ext4"
    modules = ()
    # The journal is committed when the subject or the bench asks, so that a run repeats.
    options = "commit=3600,noinit_itable,errors=remount-ro"
    # They are named, so that the host's version of mke2fs makes no difference.
    _FEATURES = (
        "none,has_journal,ext_attr,dir_index,filetype,extent,flex_bg,sparse_super,large_file,"
        "huge_file,dir_nlink,extra_isize,uninit_bg"
    )
    _UUID = "68696c62-656e-4368-8000-000000000001"
    _JOURNAL_MIB = 16
    _COMMIT_RECORD = bytes.fromhex("c03b399800000002")

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._journal: set[int] = set()

    @property
    def blocks(self) -> int:
        return (self.size * 11 // 10 + 2 * self._JOURNAL_MIB * _MIB) // BLOCK

    def format(self) -> dict[int, bytes]:
        extended = f"lazy_itable_init=1,lazy_journal_init=1,nodiscard,hash_seed={self._UUID}"
        options = ["-q", "-F", "-b", str(BLOCK), "-I", "256", "-i", "16384", "-m", "0"]
        options += ["-O", self._FEATURES, "-J", f"size={self._JOURNAL_MIB}"]
        options += ["-U", self._UUID, "-E", extended]
        with tempfile.NamedTemporaryFile(prefix="hilbench-") as image:
            image.truncate(self.blocks * BLOCK)
            tool_output("mke2fs", "e2fsprogs", [*options, image.name])
            journal = tool_output("debugfs", "e2fsprogs", ["-R", "blocks <8>", image.name])
            self._journal = set(map(int, journal.split()))
            return dict(_blocks_with_content(Path(image.name)))

    def bookkeeping(self, entries: Sequence[Write]) -> set[Write]:
        """A transaction counts only with its commit record, which follows a flush.

        Its blocks are later copied to their places, as a mount would do if they were not.
        """
        found = set()
        journalled = set()
        for write in entries:
            if write.offset // BLOCK not in self._journal:
                if write.digest in journalled:
                    found.add(write)
            elif write.head != self._COMMIT_RECORD:
                journalled.add(write.digest)
                found.add(write)
        return found


def _blocks_with_content(sparse: Path) -> Iterator[tuple[int, bytes]]:
    with sparse.open("rb", buffering=0) as file:
        position = 0
        while True:
            try:
                position = file.seek(position, os.SEEK_DATA) // BLOCK * BLOCK
            except OSError:  # there is no more
                return
            content = os.pread(file.fileno(), BLOCK, position)
            if content != bytes(BLOCK):
                yield position // BLOCK, content
            position += BLOCK


class Vfat(BlockFileSystem):
    """FAT32, with a block for a cluster."""

    name = "vfat"
    modules = ("vfat", "nls_cp437", "nls_ascii", "nls_utf8")
    options = "umask=022,errors=remount-ro"
    options_to_fill = "quiet"  # it has no modes to copy
    advice = (
        "vfat has no journal, and a rename on it is not atomic. State is safe there in two files"
        " of a fixed size, with checksums, that are overwritten and synced in turn."
    )
    _FEWEST_CLUSTERS = 66_000  # with fewer, it would be FAT16
    _RESERVED_BLOCKS = 4

    @property
    def _clusters(self) -> int:
        return max(self.size // BLOCK, self._FEWEST_CLUSTERS)

    @property
    def _table_blocks(self) -> int:
        return math.ceil(4 * (self._clusters + 2) / BLOCK)

    @property
    def blocks(self) -> int:
        return self._RESERVED_BLOCKS + 2 * self._table_blocks + self._clusters

    def format(self) -> dict[int, bytes]:
        """The fields are those of Microsoft's specification. The root folder is cluster 2."""
        per_block, media, signature = BLOCK // SECTOR, 0xF8, b"\x55\xaa"
        boot = b"\xeb\x58\x90hilbench"
        boot += struct.pack(
            "<HBHB4xB", SECTOR, per_block, self._RESERVED_BLOCKS * per_block, 2, media
        )
        boot += struct.pack("<2xHH4xI", 32, 64, self.blocks * per_block)
        boot += struct.pack("<I4xIH14x", self._table_blocks * per_block, 2, 1)
        boot += b"\x80\x00\x29\x01\x00\x00\x00NO NAME    FAT32   "
        unknown = 0xFFFFFFFF  # how many clusters are free, and which is next
        info = b"RRaA".ljust(484, b"\0") + b"rrAa" + struct.pack("<II14x", unknown, unknown)
        first = boot.ljust(SECTOR - 2, b"\0") + signature + info + signature
        table = struct.pack("<III", 0x0FFFFF00 | media, 0x0FFFFFFF, 0x0FFFFFFF)
        tables = (self._RESERVED_BLOCKS, self._RESERVED_BLOCKS + self._table_blocks)
        blocks = {0: first} | dict.fromkeys(tables, table)
        return {number: content.ljust(BLOCK, b"\0") for number, content in blocks.items()}


class Ubifs(FileSystem):
    """On NAND with pages of 2 KiB and erase blocks of 128 KiB. It formats itself."""

    name = "ubifs"
    modules = ("lzo", "deflate", "zstd", "ubi", "ubifs")
    has_cache = False
    usual_space = 8 * _MIB
    chunk_size = _RAW_ERASE_BLOCK
    advice = "UBIFS can leave a file empty unless it is synced, even one that was renamed."
    _USABLE_PER_ERASE_BLOCK = 100 << 10  # bytes
    _OWN_ERASE_BLOCKS = 40  # of UBI and UBIFS, besides those that UBI keeps for bad ones
    _HEADER_PAGES = 2
    # The second id byte of a chip, by its number of erase blocks.
    _CHIPS: ClassVar[dict[int, int]] = {512: 0xA2, 2048: 0xAA, 8192: 0xA3, 16384: 0xA5}

    @property
    def _needed(self) -> int:
        return self.size // self._USABLE_PER_ERASE_BLOCK + self._OWN_ERASE_BLOCKS

    @property
    def _chip_size(self) -> int:
        return min(size for size in self._CHIPS if self._needed <= size * 9 // 10)

    @property
    def chip(self) -> int:
        return self._CHIPS[self._chip_size]

    @property
    def erase_blocks(self) -> int:
        return self._needed + self._chip_size // 50  # UBI keeps 2% of the chip for bad blocks

    def bookkeeping(self, entries: Sequence[Write]) -> set[Write]:
        """UBI's headers, and the second part of a page that reached the log in two."""
        headers = self._HEADER_PAGES * _RAW_PAGE
        return {
            write
            for write in entries
            if write.offset % _RAW_ERASE_BLOCK < headers or write.offset % _RAW_PAGE
        }

    def pieces(self, writes: Sequence[Write]) -> list[Piece]:
        """A write to the start of an erase block follows its erasure."""
        by_block: dict[int, list[Piece]] = {}
        for write in writes:
            block, within = divmod(write.offset, _RAW_ERASE_BLOCK)
            if not within:
                by_block[block] = [Piece(write.offset, _RAW_ERASE_BLOCK, -1)]
            by_block.setdefault(block, []).append(Piece(write.offset, write.size, write.source))
        return [piece for block in sorted(by_block) for piece in by_block[block]]


FILE_SYSTEMS: dict[FileSystemName, type[Ext4 | Vfat | Ubifs]] = {
    "ext4": Ext4,
    "vfat": Vfat,
    "ubifs": Ubifs,
}
