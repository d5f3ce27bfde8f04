"""Rasa's nlu.yml as examples."""

import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench_base.errors import UsageError
from hilbench_toolchain.intents.examples import read_examples
from support.claw import quick

PROJECT = """\
version: "3.1"
nlu:
- intent: heat
  metadata: {owner: [a, b]}
  examples: |

    - set it to [22](degrees)
    # not yet: warmer
    - note: from [hall]{"entity": "room", "role": "from", "value": "lobby"}
    -
    forgot the dash
- synonym: lobby
  examples: |
    - hall
- regex: degrees
  examples: |
    - [0-9]{2}(x
- lookup: room
  examples: |
    - attic
- intent: faq/hours
  examples:
  - text: |
      when are you open
    metadata: {sentiment: neutral}
  - yes
- intent: unused
rules:
- rule: heat
  steps: [{intent: heat}]
version: "3.1"
nlu:
- {intent: heat, examples: "- warmer\\n-hotter\\n"}
responses:
  utter_faq/hours:
  - {channel: slack, text: Ask the channel.}
  - image: sign.png
  - text: All day.
  - text: Always.
  utter_heat:
  - text: Setting {degrees}.
  utter_other:
  - text: Hello {name}.
"""
SAME_AS_A_TABLE = """\
text|intent|reply
set it to [22](degrees)|heat|Setting {degrees}.
note: from [hall](room.from)|heat
warmer|heat
hotter|heat
when are you open|faq/hours|All day.
yes|faq/hours
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rasa")

    def read(content, name="nlu.yml"):
        (folder / name).write_text(content, encoding="utf-8")
        return read_examples(folder / name)

    return read


def test_a_project_gives_the_same_examples_as_a_table(read):
    examples, (no_dash, no_examples) = read(PROJECT)
    assert examples == read(SAME_AS_A_TABLE, "e.csv")[0]
    assert "nlu.yml:11: 'forgot the dash' is skipped" in no_dash
    assert "nlu.yml:27: 'unused' has no 'examples'" in no_examples


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("[22](degrees)", "[22(degrees)", ":7: '[22(degrees)' has no closing"),
        ("are you open", "are you] open", ":24: 'when are you]' has no opening"),
        ("Setting {degrees}", "Setting {degree}", ":41: the reply uses '{degree}'"),
        ("All day.", "x" * 257, ":38: 'reply' has 257"),
        ("- intent: unused", "- intnet: unused", ":27: this item has 'intnet'"),
        ("- intent: unused", "  intent: unused", ":27: 'intent' is given twice"),
        ("- intent: unused", "- intent:", ":27: the intent has no name"),
        ("- yes", "- note: yes", ":26: this example has 'note', but no 'text'"),
        ("|\n\n    - set", ">\n\n    - set", ":5: '>' joins the examples"),
        ("nlu:", "stories:", ":1: not a list of examples, and Rasa's 'nlu' is not among its keys"),
    ],
)
def test_a_slip_is_refused_with_its_own_line(read, right, wrong, message):
    with pytest.raises(UsageError, match=re.escape(f"nlu.yml{message}")):
        read(PROJECT.replace(right, wrong))


def test_rasa_items_without_their_key_are_not_taken_as_one_long_text(read):
    with pytest.raises(UsageError, match="put the line 'nlu:' above"):
        read("- intent: a\n  examples: |\n    - b\n    - c")


KEYS = st.sampled_from(["intent", "examples", "text", "utter_a", "regex", "[a]"])
NODES = st.recursive(
    st.sampled_from(["a", "''", '"- a"', r'"- \ud800"', "[{intent: a, examples: [a]}]"]),
    lambda nodes: (
        st.lists(nodes, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(KEYS, nodes, max_size=2).map(
            lambda fields: "{" + ", ".join(map(": ".join, fields.items())) + "}"
        )
    ),
    max_leaves=4,
)


@quick
@given(NODES, NODES, NODES)
def test_any_shape_gives_examples_or_a_usage_error(read, nlu, examples, response):
    for content in (
        f"nlu: {nlu}",
        f"nlu: [{{intent: a, examples: {examples}}}]\nresponses: {{utter_a: {response}}}",
    ):
        with contextlib.suppress(UsageError):
            assert all(read(content)[0].texts)
