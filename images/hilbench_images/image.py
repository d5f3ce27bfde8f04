"""From a recipe to a kernel, an initramfs and a manifest."""

import json
import logging
import re
import shutil
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hilbench_base.cache import cached, content_key, file_sha256
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError
from hilbench_base.processes import tool_output
from hilbench_images.cpio import Entry, archive, entries_below
from hilbench_images.debian import unpack
from hilbench_images.recipe import Recipe

_log = logging.getLogger("hilbench")


@dataclass(frozen=True)
class Image:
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
    """`programs` are added under /sbin. They and the overlay can change without fetching the packages again."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    base_key = content_key(recipe.model_dump_json(exclude={"overlay"}), *sources)
    base = cached("packages", base_key, lambda folder: _build_base(recipe, folder))
    additions = [
        Entry(f"sbin/{name}", stat.S_IFREG | 0o755, path.read_bytes())
        for name, path in programs.items()
    ]
    top = archive([*entries_below(recipe.overlay), Entry("sbin", stat.S_IFDIR | 0o755), *additions])

    def assemble(folder: Path) -> None:
        image = Image(folder)
        for path in (base / "kernel", *base.glob("*.dtb")):
            shutil.copy(path, folder)
        image.initramfs.write_bytes((base / "initramfs").read_bytes() + top)
        manifest = {
            "release": recipe.release,
            "kernel_sha256": file_sha256(image.kernel),
            "initramfs_sha256": file_sha256(image.initramfs),
            "packages": json.loads((base / "packages.json").read_text()),
        }
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))

    return Image(cached("images", content_key(base / "packages.json", base_key, top), assemble))


def make_disk(path: Path, size: int) -> None:
    """An empty, sparse ext4 disk with no journal, so that nothing writes to it in the background."""
    with path.open("wb") as disk:
        disk.truncate(size)
    tool_output(
        "mke2fs",
        "e2fsprogs",
        ["-q", "-F", "-t", "ext4", "-b", "4096", "-O", "^has_journal", str(path)],
    )


def _build_base(recipe: Recipe, folder: Path) -> None:
    _log.info("fetching the guest's Debian packages (first use only)")
    kernel_root, root = folder / "kernel-root", folder / "root"
    packages = [
        p
        for p in unpack(recipe.release, recipe.kernel, kernel_root)
        if p["name"].startswith("linux-image")
    ]
    packages += unpack(recipe.release, recipe.userland, root)
    (folder / "packages.json").write_text(json.dumps(packages))
    shutil.copy(max(kernel_root.glob("boot/vmlinuz-*")), folder / "kernel")
    trees = {path.stem: path for path in kernel_root.glob("usr/lib/linux-image-*/**/*.dtb")}
    for name in recipe.kernel.device_trees:
        if name not in trees:
            raise UsageError(
                f"the recipe's kernel has no device tree '{name}'; {suggest(name, trees)}"
            )
        shutil.copy(trees[name], folder)

    for pattern in recipe.userland.leave_out:
        for unwanted in list(root.glob(pattern)):
            shutil.rmtree(unwanted)
    modules = _with_dependencies(recipe.kernel.modules, kernel_root)
    for name in ("etc", "lib/modules"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for module in modules:
        shutil.copy(module, root / "lib/modules")
    (root / "etc/modules").write_text(
        "".join(f"/lib/modules/{module.name}\n" for module in modules)
    )
    (folder / "initramfs").write_bytes(archive(entries_below(root)))
    shutil.rmtree(kernel_root)
    shutil.rmtree(root)


def _with_dependencies(names: list[str], kernel_root: Path) -> list[Path]:
    available = {
        path.stem.replace("-", "_"): path for path in kernel_root.glob("lib/modules/**/*.ko")
    }
    ordered: list[Path] = []

    def add(name: str) -> None:
        path = available.get(name.replace("-", "_"))
        if path is None:
            raise UsageError(
                f"the recipe's kernel has no module '{name}'; {suggest(name, available)}"
            )
        if path not in ordered:
            for depends in re.findall(rb"\0depends=([^\0]+)", path.read_bytes()):
                for dependency in depends.decode().split(","):
                    add(dependency)
            ordered.append(path)

    for name in names:
        add(name)
    return ordered
