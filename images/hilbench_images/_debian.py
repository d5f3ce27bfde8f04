"""Debian packages for another architecture, fetched and unpacked without root and without running them."""

from pathlib import Path

from hilbench_images._programs import run_program
from hilbench_images._recipe import Packages
from hilbench_toolchain._cache import file_sha256


def unpack(release: str, wanted: Packages, root: Path) -> list[dict[str, str]]:
    """Unpack the packages and their dependencies into `root`, and say exactly what came."""
    options = ["--mode=chrootless", "--variant=extract", "--skip=check/qemu,cleanup/apt/cache"]
    options += [f"--arch={wanted.arch}", f"--include={','.join(wanted.packages)}"]
    run_program("mmdebstrap", "mmdebstrap", [*options, release, str(root)], deadline=1200)
    return [_describe(archive) for archive in sorted(root.glob("var/cache/apt/archives/*.deb"))]


def _describe(archive: Path) -> dict[str, str]:
    name, version, arch = archive.stem.replace("%3a", ":").split("_")
    return {"name": name, "version": version, "arch": arch, "sha256": file_sha256(archive)}
