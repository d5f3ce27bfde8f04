"""Text from a subject, a board or a user never becomes markup or a formula, in any format."""

import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hilbench._record import ReportInfo
from support import made_up
from support.reading import drawn

MARKUP = ["<b>", "</td>", "]]>", "&amp;", "{{", "<!--", "<http://x>"]


MARKDOWN = ["|", "`", "[x](y)", "![", "*", "_", "\\", "#", "~~"]


SPREADSHEET = ["=", "@", "+", "-", '"', "'", ","]


INVISIBLE = ["\n", "\r", "\0", "\x1b", "\ufffe", " ", "\t", "\u202e"]


PIECES = [*MARKUP, *MARKDOWN, *SPREADSHEET, *INVISIBLE, "中", "a"]


AWKWARD = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


quick = settings(max_examples=40)


def saying(text):
    """A record with that text wherever a subject, a board or a user has a say."""
    info = ReportInfo(vendor=text, requirements={f"{text}!": text}, sign_off=[text])
    scenarios = made_up.fault("crashes", text, name=f"{text}!"), made_up.skipped(reason=text)
    record = made_up.record(
        *scenarios, made_up.accuracy([1], text), target=text, report=info, left_out=[text]
    )
    record.subject.name = record.target.model = record.command = text
    record.target.provenance["qemu_options"] = ["-cpu", f"a{text}"]
    survivor = made_up.fault("survives")
    survivor.settings["file"] = survivor.details.exposure.how = text
    survivor.fault_description = f"{text} is cut to half its length while in use"
    record.scenarios.append(survivor)
    for result in record.scenarios:
        result.description, result.arguments = f"{text}a", [text]
    return record


def elements(html):
    """Each tag, with the names of its attributes."""
    tags = []

    def note_tag(tag, attributes):
        tags.append((tag, [name for name, _ in attributes]))

    parser = HTMLParser()
    parser.handle_starttag = note_tag
    parser.feed(html)
    return tags


@quick
@given(AWKWARD)
def test_awkward_text_stays_text_in_xml_and_lava(text):
    def tags(text):
        return [node.tag for node in ElementTree.fromstring(drawn(".xml", saying(text))).iter()]

    assert tags(text) == tags("a")
    lines = drawn(".txt", saying(text), saying(text)).splitlines()
    assert all(
        re.fullmatch(r"[\w.-]+ (pass|fail|skip|unknown)( [\d.]+ \w+)?", line) for line in lines
    )
    assert len({line.split()[0] for line in lines}) == len(lines)


@quick
@given(AWKWARD)
@example(" =1+1")
def test_awkward_text_stays_text_in_a_spreadsheet(text):
    rows = list(csv.reader(io.StringIO(drawn(".csv", saying(text)))))
    plain = list(csv.reader(io.StringIO(drawn(".csv", saying("a")))))
    assert list(map(len, rows)) == list(map(len, plain))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)


@quick
@given(AWKWARD)
@pytest.mark.slow
def test_awkward_text_stays_text_in_markdown_and_html(text):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    awkward = saying(f"a{text}")
    plain = saying("a")
    assert elements(markdown.render(drawn(".md", awkward))) == elements(
        markdown.render(drawn(".md", plain))
    )
    assert elements(drawn(".html", awkward)) == elements(drawn(".html", plain))
