"""The part of an image that comes from Debian. It is slow to fetch, so it is cached by itself."""

import json
import logging
import re
import shutil
from pathlib import Path

from hilbench_base.cache import cached, content_key
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError
from hilbench_images import cpio, debian
from hilbench_images.recipe import Recipe

_log = logging.getLogger("hilbench")
# The code that decides what the layer holds. A change to any of it fetches the packages again.
_SOURCES = [Path(source) for source in (__file__, cpio.__file__, debian.__file__)]


def base_layer(recipe: Recipe) -> Path:
    """A folder with `kernel`, `initramfs`, `packages.json` and the device trees.

    It is named after its cache key.
    """
    key = content_key(recipe.model_dump_json(exclude={"overlay"}), *_SOURCES)
    return cached("packages", key, lambda folder: _build(recipe, folder))


def _build(recipe: Recipe, folder: Path) -> None:
    _log.info("fetching the guest's Debian packages (first use only)")
    kernel_root = folder / "kernel-root"
    root = folder / "root"
    with_dependencies = debian.unpack(recipe.release, recipe.kernel, kernel_root)
    packages = [
        package for package in with_dependencies if package["name"].startswith("linux-image")
    ]
    packages += debian.unpack(recipe.release, recipe.userland, root)
    (folder / "packages.json").write_text(json.dumps(packages))

    shutil.copy(max(kernel_root.glob("boot/vmlinuz-*")), folder / "kernel")
    _copy_device_trees(recipe.kernel.device_trees, kernel_root, folder)

    for pattern in recipe.userland.leave_out:
        for unwanted in list(root.glob(pattern)):
            shutil.rmtree(unwanted)
    _install_modules(_modules_in_load_order(recipe.kernel.modules, kernel_root), root)
    (folder / "initramfs").write_bytes(cpio.archive(cpio.entries_below(root)))
    shutil.rmtree(kernel_root)
    shutil.rmtree(root)


def _copy_device_trees(names: list[str], kernel_root: Path, folder: Path) -> None:
    available = {path.stem: path for path in kernel_root.glob("usr/lib/linux-image-*/**/*.dtb")}
    for name in names:
        if name not in available:
            raise UsageError(
                f"the recipe's kernel has no device tree '{name}'; {suggest(name, available)}"
            )
        shutil.copy(available[name], folder)


def _install_modules(modules: list[Path], root: Path) -> None:
    """The overlay's init loads those that /etc/modules lists, in order."""
    for name in ("etc", "lib/modules"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for module in modules:
        shutil.copy(module, root / "lib/modules")
    listing = "".join(f"/lib/modules/{module.name}\n" for module in modules)
    (root / "etc/modules").write_text(listing)


def _modules_in_load_order(names: list[str], kernel_root: Path) -> list[Path]:
    """The named modules, each after those that it depends on."""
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
        if path in ordered:
            return
        for depends in re.findall(rb"\0depends=([^\0]+)", path.read_bytes()):
            for dependency in depends.decode().split(","):
                add(dependency)
        ordered.append(path)

    for name in names:
        add(name)
    return ordered
