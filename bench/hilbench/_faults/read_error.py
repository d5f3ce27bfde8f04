"""The block in the middle of a file gives EIO, as a bad sector does. The file is on a real file system."""

import shutil
from pathlib import Path

from hilbench._faults.base import Contacts, Meeting
from hilbench._faults.damage import FileFault, bytes_read
from hilbench._probe.script import Script
from hilbench._stage import Skipped, Stage
from hilbench_images._programs import run_program
from hilbench_toolchain._cache import cached, content_key, file_sha256
from hilbench_toolchain._errors import BenchError

_BLOCK = 4096
_SPARE_BLOCKS = 64
_IMAGE = "bad-disk.image"
_FORMAT = ("-q", "-F", "-t", "ext2", "-b", str(_BLOCK), "-N", "16", "-m", "0", "-O", "^resize_inode")


def _make_image(folder: Path, source: Path, block: int) -> None:
    """ext2, since any kernel that has ext2, ext3 or ext4 can mount it."""
    content, image = folder / "content", str(folder / _IMAGE)
    content.mkdir()
    shutil.copyfile(source, content / "file")
    (content / "file").chmod(0o755)
    blocks = source.stat().st_size // _BLOCK * 103 // 100 + _SPARE_BLOCKS
    run_program("mke2fs", "e2fsprogs", [*_FORMAT, "-d", str(content), image, str(blocks)], 600)
    shutil.rmtree(content)
    # A block of zeros is stored as a hole, which cannot fail, so -a gives it a place.
    place = run_program("debugfs", "e2fsprogs", ["-w", "-R", f"bmap -a file {block}", image]).strip()
    if not place.isdigit() or not int(place):
        raise BenchError(f"debugfs did not find the middle of {source.name} in its disk image")
    (folder / "bad-block").write_text(place)


class ReadError(FileFault):
    """The control reads the same disk, with no bad block."""

    def before_start(self, stage: Stage, script: Script, *, armed: bool) -> None:
        stage.require("read-error", "to make a disk with a bad block (add it to `allow`)")
        file, source = stage.payload.files[self.file], stage.payload.source(self.file)
        if not file.size:
            raise Skipped(f"{self.file} is empty, so it has no block to spoil")
        block = file.size // 2 // _BLOCK
        disk = cached(
            "bad-disks", content_key(file.sha256, *_FORMAT), lambda folder: _make_image(folder, source, block)
        )
        stage.probe.remove(_IMAGE)
        stage.probe.place(disk / _IMAGE, file_sha256(disk / _IMAGE), _IMAGE, 0o600)
        place = int((disk / "bad-block").read_text())
        script.bad_block(f"../{_IMAGE}", self.file, block * _BLOCK, place * _BLOCK, armed=armed)
        script.watch_file(self.file)

    def meeting(self, stage: Stage, contacts: Contacts) -> Meeting:
        start = self.size(stage) // 2 // _BLOCK * _BLOCK
        if contacts.faulted.touched:
            return Meeting(True, "it took SIGBUS in the bad block, and went on")
        if bytes_read([*contacts.control.reads, *contacts.faulted.reads], start, start + _BLOCK):
            return Meeting(True, "it reads the block that was bad")
        return self.unmet(f"the bad block, at offset {start:#x} of {self.file}")


FAULTS = {"read-error": ReadError}
