"""A kernel as Debian packages it."""

import json
import logging
import lzma
import re
import shutil
from pathlib import Path

from hilbench_base.cache import cached, content_key
from hilbench_base.config import suggest
from hilbench_base.errors import UsageError
from hilbench_images import debian
from hilbench_images.kernels.layer import KernelLayer, module_name
from hilbench_images.recipe import Kernel

_log = logging.getLogger("hilbench")


def packaged_kernel(release: str, wanted: Kernel) -> KernelLayer:
    key = content_key(release, wanted.model_dump_json(exclude={"others"}), Path(__file__))
    return KernelLayer(cached("packages", key, lambda folder: _fetch(release, wanted, folder)))


def _fetch(release: str, wanted: Kernel, folder: Path) -> None:
    _log.info("fetching the guest's kernel from Debian's %s (first use only)", release)
    root = folder / "root"
    with_dependencies = debian.unpack(release, wanted, root)
    packages = [each for each in with_dependencies if each["name"].startswith("linux-image")]
    (folder / "packages.json").write_text(json.dumps(packages))
    shutil.copy(max(root.glob("boot/vmlinu[xz]-*")), folder / "kernel")
    _copy_device_trees(wanted.device_trees, root, folder)
    _copy_modules([*wanted.modules, *wanted.spare_modules], root, folder)
    shutil.rmtree(root)


def _copy_device_trees(names: list[str], root: Path, folder: Path) -> None:
    available = {path.stem: path for path in root.glob("usr/lib/**/*.dtb")}
    for name in names:
        if name not in available:
            raise UsageError(
                f"the recipe's kernel has no device tree '{name}'; {suggest(name, available)}"
            )
        shutil.copy(available[name], folder)


def _copy_modules(names: list[str], root: Path, folder: Path) -> None:
    """With those that they depend on, and uncompressed. One that the kernel lacks is left out."""
    listing = max(root.glob("**/lib/modules/*/modules.builtin"))
    needs: dict[str, list[str]] = {module_name(line): [] for line in listing.read_text().split()}
    available = {module_name(path.name): path for path in listing.parent.glob("**/*.ko*")}

    def copy(name: str) -> list[str]:
        if name not in needs:
            path = available[name]
            content = path.read_bytes()
            if path.suffix == ".xz":
                content = lzma.decompress(content)
            (folder / f"{name}.ko").write_bytes(content)
            files = [file for other in _dependencies(content) for file in copy(other)]
            needs[name] = [*files, f"{name}.ko"]
        return needs[name]

    for name in map(module_name, names):
        if name in available:
            copy(name)
    (folder / "modules.json").write_text(json.dumps(needs))


def _dependencies(module: bytes) -> list[str]:
    listed = b",".join(re.findall(rb"\0depends=([^\0]+)", module)).decode()
    return [module_name(name) for name in listed.split(",") if name]
