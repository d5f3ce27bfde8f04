"""Debian packages for another architecture, unpacked without root and without running them."""

import logging
import re
import shutil
import tempfile
from pathlib import Path

from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError
from hilbench_images.mmdebstrap import extract
from hilbench_images.recipe import Packages

_log = logging.getLogger("hilbench")
_WITHOUT_SECURITY = '--setup-hook=sed -i "/ [a-z]*-security /d" "$1/etc/apt/sources.list"'
_TIMEOUT = 1200  # seconds
_VERIFY_TIMEOUT = 120  # seconds


def unpack(
    release: str, wanted: Packages, root: Path, *, updated: bool = True
) -> list[dict[str, str]]:
    """Unpacks the packages and their dependencies into `root`.

    Returns the name, version, architecture and hash of each. They have Debian's security updates
    only if `updated`.
    """
    options = [f"--arch={wanted.arch}", f"--include={','.join(wanted.packages)}"]
    try:
        extract(release, options if updated else [_WITHOUT_SECURITY, *options], root, _TIMEOUT)
    except BenchError as error:
        if not _security_suite_is_gone(str(error)):
            raise
        _log.warning(
            "Debian has no security updates for %s on %s, so these packages have none",
            release,
            wanted.arch,
        )
        shutil.rmtree(root, ignore_errors=True)
        extract(release, [_WITHOUT_SECURITY, *options], root, _TIMEOUT)
    return [_describe(archive) for archive in sorted(root.glob("var/cache/apt/archives/*.deb"))]


def verify_release(release: str, arch: str) -> None:
    """Fetches its index. Raises UnverifiedRelease if the keyring does not vouch for that."""
    impatient = ["--aptopt=Acquire::Retries 0", "--aptopt=Acquire::http::Timeout 15"]
    with tempfile.TemporaryDirectory(prefix="hilbench-release-") as folder:
        extract(
            release,
            ["--dry-run", f"--arch={arch}", *impatient],
            Path(folder, "root"),
            _VERIFY_TIMEOUT,
        )


def _security_suite_is_gone(apt_error: str) -> bool:
    """Whether its server says that it lacks the index or a package, as when support has ended.

    A server that is merely out of reach may well have updates.
    """
    return bool(re.search(r"Failed to fetch \S+-security/\S+\s+404\b", apt_error))


def _describe(archive: Path) -> dict[str, str]:
    name, version, arch = archive.stem.replace("%3a", ":").split("_")
    return {"name": name, "version": version, "arch": arch, "sha256": file_sha256(archive)}
