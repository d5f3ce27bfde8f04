"""A signature over the manifest, made and checked by OpenSSH's `ssh-keygen -Y`."""

import base64
import re
from pathlib import Path

from hilbench._results.manifest import MANIFEST
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.output import write_output
from hilbench_base.processes import ProgramResult, ProgramTimeout, find_program, run_program

SIGNATURE = f"{MANIFEST}.sig"
_NAMESPACE = "hilbench"
_TIMEOUT = 60  # seconds
_LARGEST_SIGNATURE = 1 << 16  # bytes
_FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}")
# ssh-keygen overlooks spaces within the text and anything after it, and no changed byte may go
# unnoticed.
_ARMOUR = re.compile(
    rb"-----BEGIN SSH SIGNATURE-----\n([A-Za-z0-9+/=]+\n)+-----END SSH SIGNATURE-----\n"
)


def _ssh_keygen(*arguments: str | Path, message: bytes = b"") -> ProgramResult:
    """Runs it in the bench's own session, since it may ask for a passphrase on the terminal."""
    command = [find_program("ssh-keygen", "openssh-client"), *arguments]
    try:
        return run_program(command, _TIMEOUT, stdin=message)
    except ProgramTimeout as timeout:
        raise BenchError(f"{timeout}; add the key to ssh-agent") from None


def signature_of(message: bytes, key: Path) -> bytes:
    result = _ssh_keygen("-Y", "sign", "-n", _NAMESPACE, "-f", key.expanduser(), message=message)
    if result.exit_code:
        cause = result.stderr.strip().rpartition("\n")[2]
        fix = "give a private SSH key, or one that ssh-agent holds"
        raise UsageError(f"{key}: cannot sign with it ({cause}); {fix}")
    signature = result.stdout.encode()
    if not _ARMOUR.fullmatch(signature):
        raise BenchError("ssh-keygen gave no signature; it must be from OpenSSH 8.2 or later")
    return signature


def sign(folder: Path, key: Path) -> None:
    signature = signature_of((folder / MANIFEST).read_bytes(), key)
    try:
        write_output(folder / SIGNATURE, signature)
    except UsageError:
        fix = "check the folder's permissions and space"
        raise BenchError(f"{folder / SIGNATURE}: cannot write it; {fix}") from None


def signer_of(folder: Path) -> str | None:
    """The fingerprint of the key that signed the manifest, or None if the signature is bad."""
    path = folder / SIGNATURE
    if not path.is_file() or path.stat().st_size > _LARGEST_SIGNATURE:
        return None
    if not _ARMOUR.fullmatch(path.read_bytes()):
        return None
    manifest = (folder / MANIFEST).read_bytes()
    result = _ssh_keygen("-Y", "check-novalidate", "-n", _NAMESPACE, "-s", path, message=manifest)
    fingerprint = _FINGERPRINT.search(result.stdout)
    if result.exit_code or not fingerprint:
        return None
    return fingerprint[0]


def fingerprints(public_keys: Path) -> set[str]:
    """Those of the keys in a file."""
    listing = _ssh_keygen("-l", "-E", "sha256", "-f", public_keys).stdout
    # Only the first on each line: a key's comment follows it, and could hold another.
    matches = [_FINGERPRINT.search(line) for line in listing.split("\n")]
    keys = {match[0] for match in matches if match}
    if not keys:
        fix = "give the signer's .pub file"
        raise UsageError(f"{public_keys}: not a file of public SSH keys; {fix}")
    return keys


def is_our_signature(path: Path) -> bool:
    """Whether it was made for the bench, sound or not. An SSH signature holds its namespace."""
    with path.open("rb") as file:
        first_line, _, rest = file.read(_LARGEST_SIGNATURE).partition(b"\n")
    if b"BEGIN SSH SIGNATURE" not in first_line:
        return False
    try:
        return _NAMESPACE.encode() in base64.b64decode(rest.partition(b"-")[0])
    except ValueError:
        return False
