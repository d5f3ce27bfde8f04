"""The probe matches a translated pattern as Python matches the original."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from hilbench._probe.patterns import to_posix
from hilbench._probe.script import Script
from hilbench._targets.local import LocalTarget

ALPHABET = "abB1 _.-]^[\\é灯"
LONGEST_LINE = 10
atoms = st.sampled_from(
    [
        *map(re.escape, ALPHABET),
        ".",
        r"\d",
        r"\W",
        r"\s",
        "[a-b]",
        "[^a]",
        r"[\]\-^]",
        r"[^\w\[]",
        r"[+-\]]",
        "(?i:b)",
    ]
)
bodies = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("({}|{})".format, inner, inner | st.just("")),
        st.builds(
            "(?:{}){}".format, inner, st.sampled_from(["*", "+", "?", "*?", "{2}", "{1,2}", "{0}"])
        ),
    ),
    max_leaves=5,
)
patterns = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "^", "(?i)", r"\b", "^(?!a)", r"^(?!\d|b$)"]),
    bodies,
    st.sampled_from(["", "$", r"\b"]),
)


@pytest.fixture(scope="module")
def matches(tmp_path_factory):
    with LocalTarget().session(tmp_path_factory.mktemp("logs")) as probe:

        def matches(pattern, line):
            script = Script(".", 30)
            script.patterns(pattern, None)
            script.spawn(["printf", line], {})
            script.await_ready()
            trace = probe.run(script)
            assert trace.error is None
            return trace.ready_time is not None

        yield matches


def likely_matches(pattern):
    """Short lines, from bounded repeats: Python's `re` takes exponential time on nested ones."""
    if "?!" in pattern:
        return st.nothing()
    bounded = pattern.replace(")*", "){0,3}").replace(")+", "){1,3}")
    lines = st.from_regex(re.compile(bounded, re.ASCII), alphabet=ALPHABET)
    return lines.map(lambda line: line[:LONGEST_LINE])


@settings(max_examples=400)
@given(patterns, st.data())
@pytest.mark.slow
def test_the_probe_matches_as_python_does(matches, pattern, data):
    line = data.draw(st.text(ALPHABET, max_size=5) | likely_matches(pattern))
    assume(line.isascii() or r"\b" not in pattern)
    assume(r"\\b" not in pattern)
    as_octal = "".join(f"\\{byte:03o}" for byte in f"{line}\n".encode())
    assert matches(pattern, as_octal) == bool(
        re.search(pattern.replace(r"\b", r"(\b|^|$)"), line, re.ASCII)
    )


def test_bytes_that_are_not_text_do_not_hide_a_match(matches):
    assert matches("^..READY$", r"\377\000READY\r\n")


@pytest.mark.parametrize("pattern", ["(?<=a)b", "a(?!b)", "a{300}", "(a{200}){200}", "(?>a)"])
def test_what_the_target_cannot_match_is_refused(pattern):
    with pytest.raises(ValueError, match=r"cannot match|limit"):
        to_posix(pattern)
