"""Changes a result folder's record, for tests of `hilbench verify`."""

import json

from hilbench._results.manifest import read_manifest, write_manifest


def forge(folder, change):
    """As someone would who knows to write the manifest again."""
    record = json.loads((folder / "record.json").read_text())
    change(record, {each["name"]: each for each in record["scenarios"]})
    (folder / "record.json").write_text(json.dumps(record))
    write_manifest(folder, read_manifest(folder))
