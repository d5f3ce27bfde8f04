"""Debian's packages for a target, as a folder of plain files: a subject, or its libraries."""

import json
import logging
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from hilbench._tools.debian_tree import DebianTree
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.cache import cache_root, cached, content_key
from hilbench_base.cache_index import read_index
from hilbench_base.errors import UsageError
from hilbench_images.debian import unpack
from hilbench_images.recipe import Packages

_log = logging.getLogger("hilbench")
_DEBIAN_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]+")
_UNWANTED = re.compile(
    r"(dev|etc|var|usr/share/(doc|info|lintian|locale|man)|usr/lib/[^/]+/gconv)/"
)
_MOST_LINKS = 40  # in a chain, as in Linux


def unpack_into(out: Path, release: str, arch: Arch, names: Sequence[str]) -> list[dict[str, str]]:
    """Returns the packages that came. They are fetched once, and then taken from the cache."""
    for name in (release, *names):
        if not _DEBIAN_NAME.fullmatch(name):
            raise UsageError(f"{name!r} is not the name of a Debian package or release")
    wanted = Packages(arch=ARCHITECTURES[arch].debian, packages=sorted(names))
    tree = DebianTree(out)
    if out.exists() and not tree.has_list:
        tree.recognise_copies_from(cache_root().glob("debian/*/root"))
    key = content_key(release, wanted.model_dump_json())
    entry = cached("debian", key, lambda folder: _fetch(release, wanted, folder))
    files = [name for name in read_index(entry) or () if name.startswith("root/")]
    tree.update({name.removeprefix("root/"): entry / name for name in files})
    return list(json.loads((entry / "packages.json").read_text()))


def _fetch(release: str, wanted: Packages, entry: Path) -> None:
    packages = ", ".join(wanted.packages)
    _log.info("fetching %s for %s from Debian (first use only)", packages, wanted.arch)
    unpacked = entry / "unpacked"
    (entry / "packages.json").write_text(json.dumps(unpack(release, wanted, unpacked)))
    for path in unpacked.rglob("*"):
        name = path.relative_to(unpacked)
        if _UNWANTED.match(name.as_posix()):
            continue
        if source := _resolve_file(path, unpacked):
            (entry / "root" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, entry / "root" / name)
    shutil.rmtree(unpacked)


def _resolve_file(path: Path, root: Path) -> Path | None:
    """The regular file under `root` that `path` is or links to, if there is one.

    An absolute link means a place under `root`, where the host would take it for one of its own.
    """
    for _ in range(_MOST_LINKS):
        if not path.is_symlink():
            is_in_root = path.is_file() and path.resolve().is_relative_to(root.resolve())
            return path if is_in_root else None
        link = path.readlink()
        path = root / link.relative_to("/") if link.is_absolute() else path.parent / link
    return None
