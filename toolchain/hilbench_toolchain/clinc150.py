"""CLINC150 (Larson et al., EMNLP 2019, CC BY 3.0) as examples to export and data sets to test."""

import json
from pathlib import Path

from hilbench_toolchain.public_data import PublicFile, fetch, write_json_lines

CLINC150 = PublicFile(
    name="clinc150/data_full.json",
    url="https://raw.githubusercontent.com/clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data/data_full.json",
    size=2_495_390,
    sha256="36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
)
_EXAMPLES = ("text", "intent")
_CASES = ("input", "expected")
_SPLITS = {
    "train.jsonl": (["train"], _EXAMPLES),
    "validation.jsonl": (["val"], _EXAMPLES),
    "test.jsonl": (["test"], _CASES),
    "test-with-out-of-scope.jsonl": (["test", "oos_test"], _CASES),
}


def write_clinc150(folder: Path) -> dict[Path, int]:
    """Returns the number of rows in each file written."""
    data = json.loads(fetch(CLINC150).read_bytes())
    files = {
        name: [dict(zip(columns, pair, strict=True)) for split in splits for pair in data[split]]
        for name, (splits, columns) in _SPLITS.items()
    }
    return write_json_lines(folder, files)
