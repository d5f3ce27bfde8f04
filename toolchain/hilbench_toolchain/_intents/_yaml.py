"""Examples in YAML: a list of mappings, in which `text` may be a list of phrasings."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from hilbench_toolchain._errors import UsageError
from hilbench_toolchain._table import Row, make_row, read_text

_MAX_CHARACTERS = 4 << 20
_MAX_ROWS = 100_000  # an alias can repeat a long list many times in a small file
_SHAPE = "write a list whose items look like: - {intent: light_on, reply: Done., text: [lights on, more light]}"


def read_yaml_rows(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    root = _compose(path)
    if not isinstance(root, yaml.SequenceNode) or not root.value:
        raise UsageError(f"{path}:{_line(root) if root else 1}: not a list of examples; {_SHAPE}")
    rows = []
    for item in root.value:
        if not isinstance(item, yaml.MappingNode) or not all(isinstance(key.value, str) for key, _ in item.value):
            raise UsageError(f"{path}:{_line(item)}: not a mapping; {_SHAPE}")
        phrasings = next((node for key, node in item.value if key.value.casefold() == "text"), item)
        is_list = isinstance(phrasings, yaml.SequenceNode) and phrasings.value
        for phrasing in phrasings.value if is_list else [phrasings]:
            pairs = [(key.value, (phrasing if node is phrasings else node).value) for key, node in item.value]
            rows.append(make_row(path, _line(phrasing), pairs, required, optional))
        if len(rows) > _MAX_ROWS:
            raise UsageError(f"{path}:{_line(item)}: more than {_MAX_ROWS:,} rows; take a sample")
    return rows


def _compose(path: Path) -> yaml.Node | None:
    """Nodes rather than values: they know their line, and `on` or `007` stays the text that was typed."""
    text = read_text(path)
    if len(text) > _MAX_CHARACTERS:
        raise UsageError(f"{path}: larger than the limit of {_MAX_CHARACTERS >> 20} MiB for YAML; use CSV or JSONL")
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{path}:{line}: not valid YAML ({error.problem})") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UsageError(f"{path}:{line}: not valid YAML ({error.reason})") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply; {_SHAPE}") from None
    return root


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
