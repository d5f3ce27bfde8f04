"""Examples in YAML: a list of mappings in which `text` may be a list, or else Rasa's nlu.yml."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from hilbench_base.columns import Columns, column_name, quote_names
from hilbench_base.errors import UsageError
from hilbench_base.tables import make_row
from hilbench_base.yaml_nodes import compose_yaml, line_of
from hilbench_toolchain.intents.example_rows import ExampleRows
from hilbench_toolchain.intents.rasa_examples import read_rasa

_MAX_CHARACTERS = 4 << 20
_SHAPE = (
    "write a list whose items look like: "
    "- {intent: light_on, reply: Done., text: [lights on, more light]}"
)


def read_yaml_rows(path: Path, columns: Columns) -> ExampleRows:
    root = compose_yaml(path, _MAX_CHARACTERS, " for YAML; use CSV or JSONL")
    if root and _has_plain_keys(root):
        keys = [key.value for key, _ in root.value]
        if "nlu" in keys:
            return read_rasa(path, root)
        raise UsageError(
            f"{path}:{line_of(root)}: not a list of examples, and Rasa's 'nlu' is not among its "
            f"keys ({quote_names(keys)}); give Rasa's nlu.yml, or {_SHAPE}"
        )
    if not isinstance(root, yaml.SequenceNode) or not root.value:
        raise UsageError(f"{path}:{line_of(root) if root else 1}: not a list of examples; {_SHAPE}")
    for item in root.value:
        if not _has_plain_keys(item):
            raise UsageError(f"{path}:{line_of(item)}: not a mapping; {_SHAPE}")
    names = {column_name(key.value) for item in root.value for key, _ in item.value}
    located = columns.locate(names, f"{path}:{line_of(root)}")
    rows = ExampleRows()
    for item in root.value:
        _add_item(path, item, columns, located, rows)
        rows.check_size(path, line_of(item))
    return rows


def _has_plain_keys(item: yaml.Node) -> bool:
    if not isinstance(item, yaml.MappingNode):
        return False
    return all(isinstance(key.value, str) for key, _ in item.value)


def _add_item(
    path: Path, item: yaml.Node, columns: Columns, located: Mapping[str, str], rows: ExampleRows
) -> None:
    nodes = {located.get(column_name(key.value)): node for key, node in item.value}
    text_node = nodes.get("text", item)  # if it is missing, the error cites the item's line
    if "examples" in located and text_node.value[:1] == "-":
        raise UsageError(
            f"{path}:{line_of(text_node)}: these examples are in Rasa's form; "
            "put the line 'nlu:' above the list"
        )
    is_list = isinstance(text_node, yaml.SequenceNode) and text_node.value
    for phrasing in text_node.value if is_list else [text_node]:
        pairs = [
            (key.value, phrasing.value if node is text_node else node.value)
            for key, node in item.value
        ]
        cells = make_row(path, line_of(phrasing), pairs, columns, located).cells
        rows.add_text(line_of(phrasing), cells["intent"], cells["text"])
    rows.add_reply(line_of(nodes.get("reply", item)), cells["intent"], cells["reply"])
