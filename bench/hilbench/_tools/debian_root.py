"""Debian's packages for a target, as a folder: a subject's root, or its binary and libraries."""

import hashlib
import io
import json
import logging
import re
import shutil
import stat
import tarfile
from collections.abc import Sequence
from pathlib import Path

from hilbench._tools import debian_files, debian_loader_cache, debian_setup
from hilbench._tools.debian_files import DebianFiles
from hilbench._tools.debian_tree import FOLDER, LINK, DebianTree
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.cache import cache_root, cached, content_key
from hilbench_base.errors import UsageError
from hilbench_images.debian import unpack
from hilbench_images.recipe import Packages

_log = logging.getLogger("hilbench")
_DEBIAN_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]+")
# No package depends on these, since every Debian system has them, but scripts and glibc need them.
_BASE = (
    *("base-files", "base-passwd", "libc-bin", "netbase"),
    *("bash", "coreutils", "dash", "findutils", "grep", "mawk", "sed"),
)
_ARCHIVE = "root.tar"
_MARKS = "files.json"
# The code that decides what a tree holds. A change to any of it fetches the packages again.
_SOURCES = [Path(str(each.__file__)) for each in (debian_files, debian_loader_cache, debian_setup)]


def unpack_into(
    out: Path,
    release: str,
    arch: Arch,
    names: Sequence[str],
    *,
    bare: bool = False,
    updated: bool = True,
) -> list[dict[str, str]]:
    """Returns the packages that came. They are fetched once, and then taken from the cache.

    A `bare` tree has no shell or other basic tools, unless those packages depend on them. One
    that is not `updated` has no security updates.
    """
    for name in (release, *names):
        if not _DEBIAN_NAME.fullmatch(name):
            raise UsageError(f"{name!r} is not the name of a Debian package or release")
    architecture = ARCHITECTURES[arch]
    if release in architecture.debian_releases_without:
        raise UsageError(
            f"Debian's {release} has no {arch}; use --release {architecture.debian_release}"
        )
    packages = sorted({*names, *(() if bare else _BASE)})
    wanted = Packages(arch=architecture.debian, packages=packages)
    tree = DebianTree(out)
    if out.exists() and not tree.has_list:
        for marks in cache_root().glob(f"debian/*/{_MARKS}"):
            tree.recognise(json.loads(marks.read_bytes()))
    key = content_key(
        release, wanted.model_dump_json(), *(() if updated else ("as released",)), *_SOURCES
    )
    entry = cached("debian", key, lambda folder: _fetch(release, wanted, names, folder, updated))
    with tarfile.open(entry / _ARCHIVE) as archive:
        tree.update(json.loads((entry / _MARKS).read_bytes()), archive)
    return list(json.loads((entry / "packages.json").read_text()))


def _fetch(
    release: str, wanted: Packages, names: Sequence[str], entry: Path, updated: bool
) -> None:
    _log.info("fetching %s for %s from Debian (first use only)", ", ".join(names), wanted.arch)
    scratch = entry / "scratch"
    scratch.mkdir()
    unpacked = scratch / "unpacked"
    packages = unpack(release, wanted, unpacked, updated=updated)
    (entry / "packages.json").write_text(json.dumps(packages))
    files = DebianFiles(unpacked)
    archives = sorted(unpacked.glob("var/cache/apt/archives/*.deb"))
    debian_setup.set_up(files, archives, wanted.arch, scratch)
    (entry / _MARKS).write_text(json.dumps(_write_archive(files, entry / _ARCHIVE)))
    shutil.rmtree(scratch)


def _write_archive(files: DebianFiles, path: Path) -> dict[str, str]:
    """Writes the files and folders. Returns the marks of those and of the links."""
    marks = {}
    with tarfile.open(path, "w") as archive:
        for name, item in sorted(files.items.items()):
            member = tarfile.TarInfo(name)
            member.mode, member.mtime = stat.S_IMODE(item.mode), item.modified
            if item.target:
                marks[name] = LINK + item.target
            elif stat.S_ISDIR(item.mode):
                marks[name] = FOLDER
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
            else:
                content = item.read()
                marks[name] = hashlib.sha256(content).hexdigest()
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return marks
