"""The block in the middle of a file gives EIO, as a bad sector does. The file is on a real file system."""

import shutil
from pathlib import Path

from hilbench._probe.script import Script
from hilbench._scenarios.faults.base import ExposureCheck, Observations
from hilbench._scenarios.faults.damage import FileFault, bytes_read
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.cache import cached, content_key, file_sha256
from hilbench_base.errors import BenchError
from hilbench_base.processes import tool_output

_BLOCK = 4096
_SPARE_BLOCKS = 64
_IMAGE = "bad-disk.image"
_FORMAT = (
    "-q",
    "-F",
    "-t",
    "ext2",
    "-b",
    str(_BLOCK),
    "-N",
    "16",
    "-m",
    "0",
    "-O",
    "^resize_inode",
)


def _make_image(folder: Path, source: Path, block: int) -> None:
    """ext2, since any kernel that has ext2, ext3 or ext4 can mount it."""
    content, image = folder / "content", str(folder / _IMAGE)
    content.mkdir()
    shutil.copyfile(source, content / "file")
    (content / "file").chmod(0o755)
    blocks = source.stat().st_size // _BLOCK * 103 // 100 + _SPARE_BLOCKS
    tool_output("mke2fs", "e2fsprogs", [*_FORMAT, "-d", str(content), image, str(blocks)], 600)
    shutil.rmtree(content)
    # A block of zeros is stored as a hole, which cannot fail, so -a gives it a place.
    place = tool_output(
        "debugfs", "e2fsprogs", ["-w", "-R", f"bmap -a file {block}", image]
    ).strip()
    if not place.isdigit() or not int(place):
        raise BenchError(f"debugfs did not find the middle of {source.name} in its disk image")
    (folder / "bad-block").write_text(place)


class ReadError(FileFault):
    """The control reads the same disk, with no bad block."""

    def describe(self) -> str:
        return f"The middle of {self.file} cannot be read"

    def before_start(self, testbed: Testbed, script: Script, *, armed: bool) -> None:
        testbed.require("read-error", "to make a disk with a bad block (add it to `allow`)")
        file, source = testbed.payload.files[self.file], testbed.payload.source(self.file)
        if not file.size:
            raise Skipped(f"{self.file} is empty, so it has no block to spoil")
        block = file.size // 2 // _BLOCK
        disk = cached(
            "bad-disks",
            content_key(file.sha256, *_FORMAT),
            lambda folder: _make_image(folder, source, block),
        )
        testbed.probe.remove(_IMAGE)
        testbed.probe.place(disk / _IMAGE, file_sha256(disk / _IMAGE), _IMAGE, 0o600)
        place = int((disk / "bad-block").read_text())
        script.bad_block(f"../{_IMAGE}", self.file, block * _BLOCK, place * _BLOCK, armed=armed)
        script.watch_file(self.file)

    def check_exposure(self, testbed: Testbed, seen: Observations) -> ExposureCheck:
        start = self.size(testbed) // 2 // _BLOCK * _BLOCK
        if seen.faulted.touched:
            return ExposureCheck(True, "it took SIGBUS in the bad block, and went on")
        if bytes_read([*seen.control.reads, *seen.faulted.reads], start, start + _BLOCK):
            return ExposureCheck(True, "it reads the block that was bad")
        return self.unmet(f"the bad block, at offset {start:#x} of {self.file}")


FAULTS = {"read-error": ReadError}
