"""From a recipe to the files that a guest boots from: a kernel, an initramfs and a disk."""

import json
import shutil
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hilbench_base.cache import cached, content_key, file_sha256
from hilbench_base.processes import tool_output
from hilbench_images.cpio import Entry, archive, entries_below
from hilbench_images.kernels.layer import KernelLayer
from hilbench_images.kernels.minimal import minimal_kernel
from hilbench_images.kernels.packaged import packaged_kernel
from hilbench_images.recipe import Recipe
from hilbench_images.userland import userland_layer

_FORMAT_TIMEOUT = 1200  # seconds


@dataclass(frozen=True)
class Image:
    """A built image, in a folder of the cache that is named after its content."""

    folder: Path
    kernel_layer: KernelLayer

    @property
    def kernel(self) -> Path:
        return self.folder / "kernel"

    @property
    def initramfs(self) -> Path:
        return self.folder / "initramfs"

    def device_tree(self, name: str) -> Path:
        return self.folder / f"{name}.dtb"

    def spare_modules(self, names: Sequence[str]) -> list[Path]:
        """The files to load for those, in order. Raises MissingModule if the kernel lacks one."""
        return self.kernel_layer.modules(names)

    @property
    def manifest(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "manifest.json").read_text()))


def build_image(recipe: Recipe, programs: Mapping[str, Path]) -> Image:
    """The recipe's image, with `programs` added under /sbin.

    They and the overlay can change without fetching the packages again.
    """
    kernel, userland = _kernel_of(recipe), userland_layer(recipe)
    entries = [*entries_below(recipe.overlay), Entry("sbin", stat.S_IFDIR | 0o755)]
    for name, path in programs.items():
        entries.append(Entry(f"sbin/{name}", stat.S_IFREG | 0o755, path.read_bytes()))
    top_layer = archive(entries)
    package_lists = [kernel.folder / "packages.json", userland / "packages.json"]

    def assemble(folder: Path) -> None:
        image = Image(folder, kernel)
        for path in (kernel.folder / "kernel", *kernel.folder.glob("*.dtb")):
            shutil.copy(path, folder)
        layers = (userland / "initramfs").read_bytes(), _module_layer(recipe, kernel), top_layer
        image.initramfs.write_bytes(b"".join(layers))
        manifest = {
            "release": recipe.release,
            "kernel_sha256": file_sha256(image.kernel),
            "initramfs_sha256": file_sha256(image.initramfs),
            "packages": [each for path in package_lists for each in json.loads(path.read_text())],
        }
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))

    key = content_key(*package_lists, kernel.folder.name, userland.name, top_layer, Path(__file__))
    return Image(cached("images", key, assemble), kernel)


def _kernel_of(recipe: Recipe) -> KernelLayer:
    if recipe.linux == "minimal":
        return minimal_kernel()
    return packaged_kernel(recipe.kernel_release, recipe.kernel)


def _module_layer(recipe: Recipe, kernel: KernelLayer) -> bytes:
    """The overlay's init loads those that /etc/modules lists, in order."""
    modules = [] if recipe.linux == "minimal" else kernel.modules(recipe.kernel.modules)
    listing = "".join(f"/modules/{module.name}\n" for module in modules)
    entries = [Entry(name, stat.S_IFDIR | 0o755) for name in ("etc", "modules")]
    entries.append(Entry("etc/modules", stat.S_IFREG | 0o644, listing.encode()))
    for module in modules:
        entries.append(Entry(f"modules/{module.name}", stat.S_IFREG | 0o644, module.read_bytes()))
    return archive(entries)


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
