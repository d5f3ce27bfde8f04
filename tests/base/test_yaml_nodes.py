"""YAML is loaded as text that knows its line, and a bad file is refused with the cause."""

import pytest

from hilbench_base.errors import UsageError
from hilbench_base.yaml_nodes import compose_yaml, line_of

LIMIT = 1 << 20


def compose(folder, text):
    (folder / "a.yaml").write_text(text, encoding="utf-8")
    return compose_yaml(folder / "a.yaml", LIMIT, "; split it")


def test_scalars_stay_as_typed_and_know_their_lines(tmp_path):
    root = compose(tmp_path, "- on\n\n- 007\n")
    assert [(node.value, line_of(node)) for node in root.value] == [("on", 1), ("007", 3)]


def test_an_empty_file_has_no_root(tmp_path):
    assert compose(tmp_path, "# only a comment\n") is None


ERRORS = {
    "syntax": ("a: 1\nb: c: d\n", "a.yaml:2: not valid YAML: mapping values are not allowed"),
    "no-break space": ("a: 1\nb:\xa02\nc: 3\n", "a colon is followed by a no-break space"),
    "control character": ("a: 1\nb: \a\n", "a.yaml:2: holds a control character"),
    "too deep": ("- " * 2000, "a.yaml: nested deeper than the limit of 32"),
    "too large": ("#" * (LIMIT + 1), "a.yaml: larger than the limit of 1 MiB; split it"),
}


@pytest.mark.parametrize("case", ERRORS)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, case):
    text, message = ERRORS[case]
    with pytest.raises(UsageError, match=message):
        compose(tmp_path, text)
