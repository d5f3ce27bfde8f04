"""The block in the middle of a file gives EIO, as a bad sector does."""

import shlex
import shutil
from pathlib import Path

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Observations, exposed
from hilbench._scenarios.faults.damage import FileFault, bytes_read
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.cache import cached, content_key, file_sha256
from hilbench_base.errors import BenchError
from hilbench_base.processes import tool_output

_BLOCK = 4096
_SPARE_BLOCKS = 64
_IMAGE = "bad-disk.image"
_FORMAT = shlex.split(f"-q -F -t ext2 -b {_BLOCK} -N 16 -m 0 -O ^resize_inode")
_FORMAT_TIMEOUT = 600  # seconds


def _make_image(folder: Path, source: Path, block: int) -> None:
    """A disk that holds the file, and a note of where on it that block of the file lies.

    It is ext2, since any kernel that has ext2, ext3 or ext4 can mount that.
    """
    content = folder / "content"
    image = str(folder / _IMAGE)
    content.mkdir()
    shutil.copyfile(source, content / "file")
    (content / "file").chmod(0o755)
    file_blocks = source.stat().st_size // _BLOCK
    disk_blocks = file_blocks * 103 // 100 + _SPARE_BLOCKS  # 3% for the file system's own
    arguments = [*_FORMAT, "-d", str(content), image, str(disk_blocks)]
    tool_output("mke2fs", "e2fsprogs", arguments, _FORMAT_TIMEOUT)
    shutil.rmtree(content)
    # A block of zeros is stored as a hole, which cannot fail, so -a gives it a place.
    arguments = ["-w", "-R", f"bmap -a file {block}", image]
    disk_block = tool_output("debugfs", "e2fsprogs", arguments).strip()
    if not disk_block.isdigit() or not int(disk_block):
        raise BenchError(f"debugfs did not find the middle of {source.name} in its disk image")
    (folder / "bad-block").write_text(disk_block)


class ReadError(FileFault):
    """Puts the file on a disk of its own. The control reads the same disk, with no bad block."""

    def describe(self) -> str:
        return f"The middle of {self.file} cannot be read"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        testbed.require("read-error", "to make a disk with a bad block (add it to `allow`)")
        testbed.require("mounts", "to mount a disk with a bad block")
        file = testbed.payload.file(self.file)
        source = testbed.payload.source(self.file)
        if not file.size:
            raise Skipped(f"{self.file} is empty, so it has no block to spoil")
        block = file.size // 2 // _BLOCK
        key = content_key(file.sha256, *_FORMAT)
        disk = cached("bad-disks", key, lambda folder: _make_image(folder, source, block))
        testbed.probe.remove(_IMAGE)
        testbed.probe.place(disk / _IMAGE, file_sha256(disk / _IMAGE), _IMAGE, 0o600)
        disk_block = int((disk / "bad-block").read_text())
        script.bad_block(
            f"../{_IMAGE}", self.file, block * _BLOCK, disk_block * _BLOCK, armed=armed
        )
        script.watch_file(self.file)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        start = self.size(testbed) // 2 // _BLOCK * _BLOCK
        if seen.faulted.touched:
            return exposed("it took SIGBUS in the bad block, and went on")
        if bytes_read(seen.reads, start, start + _BLOCK):
            return exposed("it reads the block that was bad")
        return self.never_read(f"the bad block, at offset {start:#x} of {self.file}")


FAULTS = {"read-error": ReadError}
