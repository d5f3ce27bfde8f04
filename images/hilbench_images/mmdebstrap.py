"""The one place that runs mmdebstrap."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hilbench_base.errors import BenchError
from hilbench_base.processes import find_program, run_program
from hilbench_base.progress import heartbeat
from hilbench_images import mirror

# mmdebstrap refuses chrootless mode as root for fear of maintainer scripts, but the variant
# `extract` runs none.
_OPTIONS = (
    "--mode=chrootless",
    "--variant=extract",
    "--skip=check/qemu,check/chrootless,check/signed-by,cleanup/apt/cache",
)
_QUOTED_LINES = 12
# As apt says it, with gpgv and with sqv.
_NOT_VERIFIED = re.compile(
    r"NO_PUBKEY|EXPKEYSIG|is not signed|signature verification failed|Missing key", re.IGNORECASE
)


class UnverifiedRelease(BenchError):
    """The keyring has no valid key that the release is signed with."""


def extract(release: str, options: Sequence[str], root: Path, timeout: float) -> None:
    """Runs it with the user's mirror and keyring. The root is left with no trace of either."""
    program = find_program("mmdebstrap", "mmdebstrap")
    sources = mirror.sources(release)
    keyring = mirror.keyring()
    with tempfile.TemporaryDirectory(prefix="hilbench-keys-") as keys:
        command = [program, *_OPTIONS, *_trusting_only(keyring, Path(keys)), *options]
        result = run_program(
            # The sources are not arguments, which any user of this machine could read.
            [*command, release, str(root), *(["-"] if sources else [])],
            timeout,
            stdin="".join(f"{line}\n" for line in sources).encode(),
            while_waiting=heartbeat(f"still fetching from Debian's {release}"),
            start_new_session=True,
        )
    for listing in root.glob("etc/apt/**/*.list"):
        listing.unlink()
    if result.exit_code == 0:
        return
    if _NOT_VERIFIED.search(result.stderr):
        raise UnverifiedRelease(
            f"{keyring} cannot verify Debian's {release}; install a newer debian-archive-keyring,"
            f" or set {mirror.KEYRING} to a keyring that has the mirror's key"
        )
    last_lines = mirror.without_passwords(result.stderr).splitlines()[-_QUOTED_LINES:]
    advice = f"To fetch from another mirror, set {mirror.MIRROR}."
    raise BenchError("\n".join(["mmdebstrap failed:", *last_lines, advice]))


def _trusting_only(keyring: Path, folder: Path) -> list[str]:
    """apt trusts one file and one folder, and reads them as a user of its own."""
    folder.chmod(0o755)
    is_armoured = keyring.read_bytes().lstrip().startswith(b"-----BEGIN")
    copy = folder / ("keyring.asc" if is_armoured else "keyring.gpg")
    shutil.copyfile(keyring, copy)
    copy.chmod(0o644)
    return [f"--keyring={copy}", f"--keyring={folder}"]
