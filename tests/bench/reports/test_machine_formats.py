import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hilbench._record import ReportInfo
from support import made_up
from support.reading import drawn

PIECES = [
    "<b>",
    "</td>",
    "]]>",
    "&amp;",
    "|",
    "`",
    "[x](y)",
    "![",
    "*",
    "_",
    "\\",
    "\n",
    "\r",
    "\0",
    "\x1b",
    "\ufffe",
]
PIECES += [
    "=",
    "@",
    "+",
    "-",
    '"',
    "'",
    ",",
    " ",
    "\t",
    "#",
    "~~",
    "中",
    "a",
    "\u202e",
    "{{",
    "<!--",
    "<http://x>",
]
AWKWARD = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
quick = settings(max_examples=40)


def saying(words):
    """A record with those words wherever a subject, a board or a user has a say."""
    info = ReportInfo(vendor=words, requirements={f"{words}!": words}, sign_off=[words])
    scenarios = made_up.fault("crashes", words, name=f"{words}!"), made_up.skipped(reason=words)
    record = made_up.record(
        *scenarios, made_up.accuracy([1], words), target=words, report=info, left_out=[words]
    )
    record.subject.name = record.target.model = record.command = words
    record.target.provenance["qemu_options"] = ["-cpu", f"a{words}"]
    survivor = made_up.fault("survives")
    survivor.settings["file"] = survivor.details.exposure.how = words
    record.scenarios.append(survivor)
    for result in record.scenarios:
        result.description, result.arguments = f"{words}a", [words]
    return record


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append(
        (tag, [name for name, _ in attributes])
    )
    parser.feed(html)
    return found


def test_junit_has_a_case_for_each_scenario_and_measurements_as_properties(real_run):
    (suite,) = ElementTree.parse(real_run / "junit.xml").getroot()
    assert [suite.get(total) for total in ("tests", "failures", "errors", "skipped")] == [
        "6",
        "3",
        "0",
        "0",
    ]
    tiny = suite.find("testcase[@name='tiny']")
    properties = {each.get("name"): each.get("value") for each in tiny.iter("property")}
    assert (properties["peak_rss.limit"], properties["peak_rss.unit"]) == ("1024", "bytes")
    assert int(properties["peak_rss"]) > 1024
    assert "over the limit" in tiny.find("failure").get("message")


def test_an_incomplete_run_is_green_in_no_format():
    record = made_up.record(made_up.memory(), made_up.skipped())
    assert ElementTree.fromstring(drawn(".xml", record)).get("errors") == "1"
    assert "**INCOMPLETE**" in drawn(".md", record).splitlines()[0]
    assert drawn(".txt", record).splitlines()[0] == "run-on-emulated-stand-in unknown"
    assert {row["run_verdict"] for row in csv.DictReader(io.StringIO(drawn(".csv", record)))} == {
        "incomplete"
    }


def test_a_figure_from_a_scenario_in_error_is_no_pass():
    record = made_up.record(
        made_up.memory().model_copy(update={"verdict": "error", "reason": "the link dropped"})
    )
    assert " pass" not in drawn(".txt", record)
    assert "PASS" not in drawn(".md", record)
    assert {row["verdict"] for row in csv.DictReader(io.StringIO(drawn(".csv", record)))} == {
        "error"
    }


def test_the_first_columns_of_the_csv_stay_where_scripts_read_them():
    assert drawn(".csv", made_up.record(made_up.fault())).startswith(
        "subject,target,emulated,clock,started,run_verdict,scenario,kind,requirement,measurement,verdict,unit,"
        "value,limit,interval_low,interval_high,outcome,reason,"
    )


def test_csv_and_lava_give_plain_numbers():
    record = made_up.record(made_up.startup([0.00002] * 3))
    assert "cold-start.startup_p95 pass 0.00002 s\n" in drawn(".txt", record)
    (row,) = (
        row
        for row in csv.DictReader(io.StringIO(drawn(".csv", record)))
        if row["measurement"] == "startup_p95"
    )
    assert [row[column] for column in ("value", "limit", "unit", "emulated")] == [
        "0.00002",
        "0.8",
        "s",
        "true",
    ]


@quick
@given(AWKWARD)
def test_words_stay_text_in_xml_and_lava(words):
    tags = [
        [each.tag for each in ElementTree.fromstring(drawn(".xml", saying(text))).iter()]
        for text in (words, "a")
    ]
    assert tags[0] == tags[1]
    lines = drawn(".txt", saying(words), saying(words)).splitlines()
    assert all(
        re.fullmatch(r"[\w.-]+ (pass|fail|skip|unknown)( [\d.]+ \w+)?", line) for line in lines
    )
    assert len({line.split()[0] for line in lines}) == len(lines)


@quick
@given(AWKWARD)
@example(" =1+1")
def test_words_stay_text_in_a_spreadsheet(words):
    rows, plain = (
        list(csv.reader(io.StringIO(drawn(".csv", saying(text))))) for text in (words, "a")
    )
    assert list(map(len, rows)) == list(map(len, plain))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)


@quick
@given(AWKWARD)
def test_words_stay_text_in_markdown_and_html(words):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    awkward, plain = saying(f"a{words}"), saying("a")
    assert elements(markdown.render(drawn(".md", awkward))) == elements(
        markdown.render(drawn(".md", plain))
    )
    assert elements(drawn(".html", awkward)) == elements(drawn(".html", plain))
