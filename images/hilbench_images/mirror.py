"""Where Debian's packages come from, and the keyring that vouches for them."""

import os
import re
from pathlib import Path

from hilbench_base.errors import BenchError, UsageError

MIRROR = "HILBENCH_DEBIAN_MIRROR"
SECURITY_MIRROR = "HILBENCH_DEBIAN_SECURITY_MIRROR"
KEYRING = "HILBENCH_DEBIAN_KEYRING"
_DEFAULT_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_SCHEMES = ("http", "https", "file")


def keyring() -> Path:
    """The only keys that a release may be signed with."""
    if given := os.environ.get(KEYRING):
        if not Path(given).is_file():
            raise UsageError(f"${KEYRING} is {given}, which is not a file")
        return Path(given)
    if not _DEFAULT_KEYRING.is_file():
        fix = f"run: sudo apt-get install debian-archive-keyring, or set {KEYRING}"
        raise BenchError(f"Debian's keyring is not installed; {fix}")
    return _DEFAULT_KEYRING


def sources(release: str) -> list[str]:
    """The lines of a sources.list for the user's mirrors. With none, mmdebstrap uses Debian's."""
    mirror, security = _url(MIRROR, release), _url(SECURITY_MIRROR, release)
    if not mirror:
        if security:
            raise UsageError(f"${SECURITY_MIRROR} needs ${MIRROR} too")
        return []
    lines = [f"deb {mirror} {release} main"]
    if security:
        lines.append(f"deb {security} {release}-security main")
    return lines


def without_passwords(text: str) -> str:
    """A mirror's URL may hold one, and mmdebstrap quotes its sources when it fails."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _url(variable: str, release: str) -> str | None:
    """A release may have a mirror of its own, since old ones move to an archive."""
    for name in (f"{variable}_{release.upper()}", variable):
        if url := os.environ.get(name, "").strip():
            return _checked(name, url)
    return None


def _checked(variable: str, url: str) -> str:
    """No message repeats the URL, since it may hold a password."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() not in _SCHEMES or not re.fullmatch(r"[^\s#]+", rest):
        raise UsageError(
            f"${variable} must be one URL that begins with http://, https:// or file://"
        )
    if scheme.lower() == "file":
        # apt would read such packages in place, and they would be missing from its archives.
        return f"copy://{rest}"
    if "@" in rest.partition("/")[2]:
        raise UsageError(f"${variable} has an @ after its host; in a password, write / as %2F")
    return f"{scheme.lower()}://{rest}"
