import base64
import csv
import html
import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
SECTION = """\
report:
  vendor: 示例电子
  serial_number: {local: "0042", other: "7"}
  logo: our logo.svg
  requirements: {s1.peak_rss: REQ-7}
  sign_off: yes
"""


@pytest.fixture
def run(cli, bench):
    def run(section, **settings):
        suite = bench.write(
            {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}}
            | settings
        )
        suite.write_text(section + suite.read_text())
        (bench.folder / "our logo.svg").write_bytes(LOGO)
        return cli("run", suite, "--target", "local", "--out", bench.folder / "out")

    return run


def test_the_section_reaches_the_record_and_the_page(run, bench):
    assert run(SECTION)[0] == 0
    assert (
        json.loads((bench.folder / "out/record.json").read_text())["report"]["serial_number"]
        == "0042"
    )
    page = (bench.folder / "out/report.html").read_text()
    assert all(
        words in page
        for words in ("示例电子", "0042", "REQ-7", "Approved by", base64.b64encode(LOGO).decode())
    )


def test_a_description_and_the_arguments_stay_text_in_every_format(run, bench):
    description, arguments = "=1+1 <b>模型</b> [red]*x* | y", "'say=READY <i>&amp;' serve"
    settings = {
        "description": f"{description}\nVerdict: FAIL\x1b[2J",
        "args": ["say=READY <i>&amp;", "serve"],
    }
    code, output = run("report: {show_arguments: true}\n", **settings)
    out = bench.folder / "out"
    assert (code, "\nVerdict: FAIL" in output, "\x1b" in output) == (0, False, False), output

    page_one = (out / "report.html").read_text().partition('id="evidence"')[0]
    summary = MarkdownIt("commonmark").enable("table").render((out / "summary.md").read_text())
    assert not any(
        markup in page for page in (page_one, summary) for markup in ("<b>模型", "<i>", "<em>")
    )
    for text in (output, html.unescape(page_one), html.unescape(summary)):
        assert (description in text, arguments in text) == (True, True), text

    properties = {
        each.get("name").split("/")[-1]: each.get("value")
        for each in ElementTree.parse(out / "junit.xml").iter("property")
    }
    assert (properties["description"].splitlines()[0], properties["arguments"]) == (
        description,
        arguments,
    )
    with (out / "measurements.csv").open(newline="") as table:
        row = next(csv.DictReader(table))
    assert (row["description"].splitlines()[0], row["arguments"]) == (f"'{description}", arguments)


def test_arguments_are_shown_only_if_the_suite_asks(run, bench):
    code, output = run("", description="How much it holds", args=["say=READY s3cret", "serve"])
    reports = [path.read_text() for path in (bench.folder / "out").iterdir() if path.is_file()]
    assert (code, "How much it holds" in output) == (0, True)
    assert not any("s3cret" in text for text in (output, *reports))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "s1.peak_rss",
            "s1.peak",
            ":5: s1.peak: is neither a scenario nor a `scenario.limit`; did you mean",
        ),
        ("our logo.svg", "model.bin", "is not a PNG, JPEG or SVG"),
        ("our logo.svg", "absent.png", ":4: logo:"),
        ("vendor", "vendour", ":2: vendour: unknown key; did you mean 'vendor'?"),
    ],
)
def test_a_mistake_in_it_is_named_with_its_line(run, old, new, message):
    code, output = run(SECTION.replace(old, new))
    assert (code, message in output) == (2, True), output
