"""Forged records and signing keys, for tests of `hilbench verify`."""

import json
import subprocess

from hilbench._results.manifest import read_manifest, write_manifest


def forge(folder, change):
    """Calls `change(record, scenarios by name)`, and writes the manifest again to hide it."""
    record = json.loads((folder / "record.json").read_text())
    change(record, {result["name"]: result for result in record["scenarios"]})
    (folder / "record.json").write_text(json.dumps(record))
    write_manifest(folder, read_manifest(folder))


def make_key(path):
    """A private SSH key with no passphrase. The public one is beside it, ending in .pub."""
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path]
    subprocess.run(command, check=True, timeout=60)
    return path
