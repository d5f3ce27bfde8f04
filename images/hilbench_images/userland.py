"""A guest's programs, from Debian. They are slow to fetch, so they are cached by themselves."""

import json
import logging
import shutil
from pathlib import Path

from hilbench_base.cache import cached, content_key
from hilbench_images import cpio, debian
from hilbench_images.recipe import Recipe

_log = logging.getLogger("hilbench")
# The code that decides what the layer holds. A change to any of it fetches the packages again.
_SOURCES = [Path(source) for source in (__file__, cpio.__file__)]


def userland_layer(recipe: Recipe) -> Path:
    """A folder with `initramfs` and `packages.json`, which is named after its cache key."""
    key = content_key(recipe.release, recipe.userland.model_dump_json(), *_SOURCES)
    return cached("packages", key, lambda folder: _fetch(recipe, folder))


def _fetch(recipe: Recipe, folder: Path) -> None:
    _log.info("fetching the guest's programs from Debian (first use only)")
    root = folder / "root"
    packages = debian.unpack(recipe.release, recipe.userland, root)
    (folder / "packages.json").write_text(json.dumps(packages))
    for pattern in recipe.userland.leave_out:
        for unwanted in list(root.glob(pattern)):
            shutil.rmtree(unwanted)
    # From Debian 13 on, packages count on this link, and the overlay's init runs /bin/busybox.
    if not (root / "bin").exists():
        (root / "bin").symlink_to("usr/bin")
    (folder / "initramfs").write_bytes(cpio.archive(cpio.entries_below(root)))
    shutil.rmtree(root)
