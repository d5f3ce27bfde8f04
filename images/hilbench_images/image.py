"""From a recipe to the files that a guest boots from: a kernel, an initramfs and a disk."""

import json
import shutil
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hilbench_base.cache import cached, content_key, file_sha256
from hilbench_base.processes import tool_output
from hilbench_images.base_layer import base_layer
from hilbench_images.cpio import Entry, archive, entries_below
from hilbench_images.recipe import Recipe

_FORMAT_TIMEOUT = 1200  # seconds


@dataclass(frozen=True)
class Image:
    """A built image, in a folder of the cache that is named after its content."""

    folder: Path

    @property
    def kernel(self) -> Path:
        return self.folder / "kernel"

    @property
    def initramfs(self) -> Path:
        return self.folder / "initramfs"

    def device_tree(self, name: str) -> Path:
        return self.folder / f"{name}.dtb"

    @property
    def manifest(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "manifest.json").read_text()))


def build_image(recipe: Recipe, programs: Mapping[str, Path]) -> Image:
    """The recipe's image, with `programs` added under /sbin.

    They and the overlay can change without fetching the packages again.
    """
    base = base_layer(recipe)
    entries = [*entries_below(recipe.overlay), Entry("sbin", stat.S_IFDIR | 0o755)]
    for name, path in programs.items():
        entries.append(Entry(f"sbin/{name}", stat.S_IFREG | 0o755, path.read_bytes()))
    top_layer = archive(entries)

    def assemble(folder: Path) -> None:
        image = Image(folder)
        for path in (base / "kernel", *base.glob("*.dtb")):
            shutil.copy(path, folder)
        image.initramfs.write_bytes((base / "initramfs").read_bytes() + top_layer)
        manifest = {
            "release": recipe.release,
            "kernel_sha256": file_sha256(image.kernel),
            "initramfs_sha256": file_sha256(image.initramfs),
            "packages": json.loads((base / "packages.json").read_text()),
        }
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))

    key = content_key(base / "packages.json", base.name, top_layer, Path(__file__))
    return Image(cached("images", key, assemble))


def make_disk(path: Path, size: int, content: Path | None = None) -> None:
    """A sparse ext4 disk, which is empty or holds a copy of a folder.

    It has no journal, so nothing writes to it in the background.
    """
    with path.open("wb") as disk:
        disk.truncate(size)
    options = ["-q", "-F", "-t", "ext4", "-b", "4096", "-O", "^has_journal"]
    if content:
        options += ["-I", "256", "-i", "16384", "-d", str(content)]
    tool_output("mke2fs", "e2fsprogs", [*options, str(path)], _FORMAT_TIMEOUT)
