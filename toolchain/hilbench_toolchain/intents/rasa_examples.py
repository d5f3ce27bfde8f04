"""Rasa's training data: the intents under `nlu`, and any `responses` that are named after them."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from hilbench_base.columns import quote_names
from hilbench_base.errors import UsageError
from hilbench_base.tables import cell_text
from hilbench_base.text import quote
from hilbench_base.yaml_nodes import line_of
from hilbench_toolchain.intents.example_rows import ExampleRows

_SKIPPED_ITEMS = {"synonym", "regex", "lookup"}
_NOT_THE_DEFAULT_RESPONSE = {"condition", "channel"}


def read_rasa(path: Path, root: yaml.Node) -> ExampleRows:
    """A top-level key may repeat, so that a project's files can be joined end to end."""
    rows = ExampleRows()
    responses: dict[str, yaml.Node] = {}
    for key, section in root.value:
        if key.value == "nlu":
            for item in _items(path, section, "'nlu'"):
                _add_item(path, item, rows)
                rows.check_size(path, line_of(item))
        elif key.value == "responses" and section.value:
            responses |= _fields(path, section, "utter_NAME")
    if not rows.texts:
        raise UsageError(f"{path}: no intent under 'nlu' has examples; give a file that has some")
    for intent in dict.fromkeys(row.cells["intent"] for row in rows.texts):
        response = responses.get(f"utter_{intent}")
        if response and (reply := _default_text(path, response)):
            rows.add_reply(line_of(reply), intent, _text(path, reply, "'text'"))
    return rows


def _add_item(path: Path, item: yaml.Node, rows: ExampleRows) -> None:
    where = f"{path}:{line_of(item)}"
    fields = _fields(path, item, "intent")
    if "intent" not in fields:
        if fields.keys() & _SKIPPED_ITEMS:
            return
        raise UsageError(
            f"{where}: this item has {quote_names(fields) or 'no keys'}; "
            "it needs 'intent', 'synonym', 'regex' or 'lookup'"
        )
    intent = _text(path, fields["intent"], "'intent'")
    if not intent:
        raise UsageError(f"{where}: the intent has no name; give it one")
    examples = fields.get("examples")
    if isinstance(examples, yaml.ScalarNode):
        texts = list(_block_examples(path, examples, rows.warnings))
    else:
        texts = list(_listed_examples(path, examples)) if examples else []
    for line, text in texts:
        rows.add_text(line, intent, text)
    if not texts:
        rows.warnings.append(f"{where}: {quote(intent)} has no 'examples' here")


def _block_examples(
    path: Path, block: yaml.ScalarNode, warnings: list[str]
) -> Iterator[tuple[int, str]]:
    """The usual form: one text, in which each line that starts with a dash is an example."""
    if block.style == ">":
        raise UsageError(
            f"{path}:{line_of(block)}: '>' joins the examples into one line; write 'examples: |'"
        )
    whole = cell_text(block.value, f"{path}:{line_of(block)}: 'examples'")
    for number, written in enumerate(map(str.strip, whole.split("\n")), 1):
        # The lines of a quoted text are not those of the file.
        line = line_of(block) + (number if block.style == "|" else 0)
        if written.startswith("-"):
            if text := written[1:].strip():
                yield line, text
        elif written and not written.startswith("#"):
            warnings.append(
                f"{path}:{line}: {quote(written)} is skipped, as it is by Rasa; "
                "start an example with '- '"
            )


def _listed_examples(path: Path, examples: yaml.Node) -> Iterator[tuple[int, str]]:
    """The form that has room for `metadata` beside each `text`. A bare text is taken too."""
    for example in _items(path, examples, "'examples'"):
        node = example
        if not isinstance(example, yaml.ScalarNode):
            fields = _fields(path, example, "text")
            if "text" not in fields:
                raise UsageError(
                    f"{path}:{line_of(example)}: this example has {quote_names(fields)}, but no "
                    "'text'; for examples that are plain lines, write 'examples: |'"
                )
            node = fields["text"]
        if text := _text(path, node, "'text'"):
            is_block = isinstance(node, yaml.ScalarNode) and node.style in ("|", ">")
            yield line_of(node) + (1 if is_block else 0), text


def _default_text(path: Path, response: yaml.Node) -> yaml.Node | None:
    """That of the first variation which is for any channel and has no condition."""
    for variation in _items(path, response, "a response"):
        fields = _fields(path, variation, "text")
        if "text" in fields and not fields.keys() & _NOT_THE_DEFAULT_RESPONSE:
            return fields["text"]
    return None


def _items(path: Path, node: yaml.Node, what: str) -> list[yaml.Node]:
    """Those that are not empty. A key with nothing after it has none."""
    if node.value and not isinstance(node, yaml.SequenceNode):
        raise UsageError(f"{path}:{line_of(node)}: {what} is not a list; start each item with '- '")
    return [item for item in node.value if item.value]


def _fields(path: Path, node: yaml.Node, usual_key: str) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise UsageError(f"{path}:{line_of(node)}: not a mapping; write '{usual_key}: ...'")
    fields = {}
    for key, value in node.value:
        name = _text(path, key, "a key")
        if name in fields:
            raise UsageError(
                f"{path}:{line_of(key)}: {quote(name)} is given twice; "
                "keep one, or start a new item with '- '"
            )
        fields[name] = value
    return fields


def _text(path: Path, node: yaml.Node, what: str) -> str:
    return cell_text(node.value, f"{path}:{line_of(node)}: {what}").strip()
