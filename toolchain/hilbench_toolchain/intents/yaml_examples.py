"""Examples in YAML: a list of mappings, in which `text` may be a list of phrasings."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from hilbench_base.errors import UsageError
from hilbench_base.tables import Row, make_row
from hilbench_base.yaml_nodes import compose_yaml, line_of

_MAX_CHARACTERS = 4 << 20
_MAX_ROWS = 100_000  # an alias can repeat a long list many times in a small file
_SHAPE = (
    "write a list whose items look like: "
    "- {intent: light_on, reply: Done., text: [lights on, more light]}"
)


def read_yaml_rows(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    root = compose_yaml(path, _MAX_CHARACTERS, " for YAML; use CSV or JSONL")
    if not isinstance(root, yaml.SequenceNode) or not root.value:
        raise UsageError(f"{path}:{line_of(root) if root else 1}: not a list of examples; {_SHAPE}")
    rows = []
    for item in root.value:
        if not _has_plain_keys(item):
            raise UsageError(f"{path}:{line_of(item)}: not a mapping; {_SHAPE}")
        text_node = _text_node(item)
        is_list = isinstance(text_node, yaml.SequenceNode) and text_node.value
        phrasings = text_node.value if is_list else [text_node]
        for phrasing in phrasings:
            pairs = [
                (key.value, phrasing.value if node is text_node else node.value)
                for key, node in item.value
            ]
            rows.append(make_row(path, line_of(phrasing), pairs, required, optional))
        if len(rows) > _MAX_ROWS:
            raise UsageError(f"{path}:{line_of(item)}: more than {_MAX_ROWS:,} rows; take a sample")
    return rows


def _has_plain_keys(item: yaml.Node) -> bool:
    if not isinstance(item, yaml.MappingNode):
        return False
    return all(isinstance(key.value, str) for key, _ in item.value)


def _text_node(item: yaml.Node) -> yaml.Node:
    """The value of `text`. If that is missing, the item itself, whose line the error will cite."""
    pairs: list[tuple[yaml.Node, yaml.Node]] = item.value
    for key, node in pairs:
        if key.value.casefold() == "text":
            return node
    return item
