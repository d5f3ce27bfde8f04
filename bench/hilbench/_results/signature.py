"""A signature over the manifest, made and checked by OpenSSH's `ssh-keygen -Y`."""

import re
import subprocess
from pathlib import Path

from hilbench._results.manifest import MANIFEST
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.output import write_output
from hilbench_base.processes import find_program

SIGNATURE = f"{MANIFEST}.sig"
_NAMESPACE = "hilbench"
_DEADLINE = 60
_LARGEST_SIGNATURE = 1 << 16
_FINGERPRINT = re.compile(rb"SHA256:[A-Za-z0-9+/]{43}")
# ssh-keygen overlooks spaces within the text and anything after it, and no changed byte may go unnoticed.
_ARMOUR = re.compile(
    rb"-----BEGIN SSH SIGNATURE-----\n([A-Za-z0-9+/=]+\n)+-----END SSH SIGNATURE-----\n"
)


def _keygen(*arguments: str | Path, message: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    command = [find_program("ssh-keygen", "openssh-client"), *arguments]
    try:
        return subprocess.run(command, input=message, capture_output=True, timeout=_DEADLINE)
    except subprocess.TimeoutExpired:
        raise BenchError(
            f"ssh-keygen did not finish within {_DEADLINE} s; add the key to ssh-agent"
        ) from None


def signature_of(message: bytes, key: Path) -> bytes:
    done = _keygen("-Y", "sign", "-n", _NAMESPACE, "-f", key.expanduser(), message=message)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UsageError(
            f"{key}: cannot sign with it ({cause}); give a private SSH key, or one that ssh-agent holds"
        )
    if not _ARMOUR.fullmatch(done.stdout):
        raise BenchError("ssh-keygen gave no signature; it must be from OpenSSH 8.2 or later")
    return done.stdout


def sign(folder: Path, key: Path) -> None:
    signature = signature_of((folder / MANIFEST).read_bytes(), key)
    try:
        write_output(folder / SIGNATURE, signature)
    except UsageError:
        raise BenchError(
            f"{folder / SIGNATURE}: cannot write it; check the folder's permissions and space"
        ) from None


def signer_of(folder: Path) -> str | None:
    """The fingerprint of the key that signed the manifest, or None if the signature is not good for it."""
    path = folder / SIGNATURE
    if (
        not path.is_file()
        or path.stat().st_size > _LARGEST_SIGNATURE
        or not _ARMOUR.fullmatch(path.read_bytes())
    ):
        return None
    done = _keygen(
        "-Y",
        "check-novalidate",
        "-n",
        _NAMESPACE,
        "-s",
        path,
        message=(folder / MANIFEST).read_bytes(),
    )
    found = _FINGERPRINT.search(done.stdout)
    return found[0].decode() if found and not done.returncode else None


def fingerprints(public_keys: Path) -> set[str]:
    lines = _keygen("-l", "-E", "sha256", "-f", public_keys).stdout.splitlines()
    found = {first[0].decode() for line in lines if (first := _FINGERPRINT.search(line))}
    if not found:
        raise UsageError(
            f"{public_keys}: not a file of public SSH keys; give the signer's .pub file"
        )
    return found
