"""The summary is fit for a pull request, and names and labels stay text in every format."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hilbench._record.backtrace import Backtrace, Frame, Thread
from hilbench._reports.markdown_text import LARGEST, code, escape
from support import made_up
from support.made_up_changes import held_to, profiled_run
from support.reading import drawn, junit_properties, terminal

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NAMES = [
    "std::vector<int>::operator|",
    "=cmd()",
    "a`b```c",
    "[bold red]a[/] :smile:",
    "a\x1b[2J\x00\u202e",
    "a\\|b",
    "a\n```\n</details><img src=x>",
]
# What GitHub makes into a mention, a reference, an emoji or a link, in one run of text.
LIVE = re.compile(r"@\w|#\d|\bGH-\d|:[a-z_]+:|\b[0-9a-f]{7,40}\b")


class Rendered(HTMLParser):
    """The tags of some Markdown, and its runs of text outside code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose, self.text, self._in_code = [], [], "", False
        self.feed(MARKDOWN.render(markdown))

    def handle_starttag(self, tag, attrs):
        self._in_code = tag == "code"
        if tag != "code":
            self.tags.append(tag)

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        if not self._in_code:
            self.prose.append(data)


def regressed_in(name):
    """A run in which that function got slower, and crashed under a fault."""
    old, new = (profiled_run({name: time, "main": 50}) for time in (50, 100))
    old.label, new.label = f"old {name}", f"new {name}"
    crashed = made_up.fault("crashes")
    frames = tuple(Frame(depth, "my-app", name, "a.c", depth + 1) for depth in range(30))
    crashed.details.hang = [Thread(name, 7, 7, Backtrace(frames), doing="running")]
    new.scenarios.append(crashed)
    return held_to(old, new)


@pytest.mark.parametrize("name", NAMES)
def test_a_symbols_name_stays_text(name):
    made = regressed_in(name)
    page = Rendered(drawn(".md", made))
    assert page.tags == Rendered(drawn(".md", regressed_in("a"))).tags
    failure = ElementTree.fromstring(drawn(".xml", made)).find(".//failure").text
    printed = terminal(made)
    assert not re.search("[\x00\x1b\u202e]", printed + page.text + failure)
    if name.isprintable():
        assert all(f"#7  {name} at a.c:8" in text for text in (page.text, failure, printed))
        assert all(
            re.search(rf"{re.escape(name)}\s+my-app\s+50 ms", t) for t in (page.text, printed)
        )
    assert ("#8 " in printed, "#29 " in failure) == (False, True)


def test_both_builds_are_named():
    made = regressed_in("v1")
    for text in (terminal(made), drawn(".md", made)):
        assert ("new v1" in text, "old v1" in text) == (True, True)
    assert junit_properties(made)["label"] == "new v1"


PIECES = [
    "@me",
    "#1",
    "GH-1",
    ":smile:",
    "c0ffee12",
    "http://a.b",
    "www.a.b",
    "a@b.cc",
    "1. ",
    "- ",
]
PIECES += [*"`|\\<>&*_[]()!~:=+ a", "```", "&#64;", "<!--", "-->"]


@pytest.mark.slow
@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter(str.strip))
def test_users_text_reads_as_written_and_does_nothing(text):
    documents = {
        escape(text): ["p"],
        f"- {escape(text)}": ["ul", "li"],
        code(text): ["p"],
        f"| {code(text, in_table=True)} |\n| --- |": ["table", "thead", "tr", "th"],
    }
    for document, tags in documents.items():
        page = Rendered(document)
        assert (page.tags, page.text.split()) == (tags, text.split())
        assert not any(map(LIVE.search, page.prose))


def test_what_matters_comes_first_and_the_rest_is_folded():
    old, new = (profiled_run({"softmax": time}) for time in (50, 100))
    for made in old, new:
        made.scenarios.insert(0, made_up.memory())
    shown, _, folded = drawn(".md", held_to(old, new)).partition("<details>")
    assert shown.startswith("## ❌ **FAIL**")
    assert "| `softmax` | `my-app` | 50 ms | 100 ms | +50 ms | 100 % |" in shown
    assert "emulated, instruction clock)" in shown
    assert ("footprint" in shown, folded.count("| footprint | peak_rss |")) == (False, 2)


@pytest.mark.slow
def test_a_huge_run_fits_a_comment_and_keeps_its_failures_and_their_causes():
    old, new = (profiled_run({"softmax": time}) for time in (50, 100))
    for made in old, new:
        made.scenarios[:0] = [made_up.fault(name=f"{'长' * 150}{number}") for number in range(150)]
    new.scenarios.append(made_up.startup([9], name="too-slow"))
    summary = drawn(".md", held_to(old, new))
    assert 0.95 * LARGEST < len(summary.encode()) <= LARGEST
    for kept in ("| too-slow |", "| regression |", "`softmax`", "more left out", "is cut to fit"):
        assert kept in summary
    assert summary.count("<details>") == summary.count("</details>") > 0
