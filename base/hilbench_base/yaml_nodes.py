"""The one YAML loader. Its nodes know their lines, and `on` or `007` stays text as typed."""

from pathlib import Path

import yaml

from hilbench_base.errors import UsageError
from hilbench_base.tables import read_text

MAX_DEPTH = 32


def compose_yaml(path: Path, largest: int, if_too_large: str = "") -> yaml.Node | None:
    """The root node, or None for an empty file.

    `largest` is the limit in characters, and `if_too_large` is the advice for a file past it.
    """
    text = read_text(path)
    if len(text) > largest:
        raise UsageError(f"{path}: larger than the limit of {largest >> 20} MiB{if_too_large}")
    try:
        root: yaml.Node | None = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        message = f"{path}:{line}: not valid YAML: {error.problem}"
        if ":\xa0" in text:
            message += "; a colon is followed by a no-break space, so type a plain one"
        raise UsageError(message) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UsageError(
            f"{path}:{line}: holds a control character; save the file as UTF-8 text"
        ) from None
    except RecursionError:
        raise UsageError(f"{path}: nested deeper than the limit of {MAX_DEPTH}") from None
    return root


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
