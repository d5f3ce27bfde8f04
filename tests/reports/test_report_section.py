import base64
import json

import pytest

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
    def run(section):
        suite = bench.write({"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "10 MiB"}})
        suite.write_text(section + suite.read_text())
        (bench.folder / "our logo.svg").write_bytes(LOGO)
        return cli("run", suite, "--target", "local", "--out", bench.folder / "out")

    return run


def test_the_section_reaches_the_record_and_the_page(run, bench):
    assert run(SECTION)[0] == 0
    assert json.loads((bench.folder / "out/record.json").read_text())["report"]["serial_number"] == "0042"
    page = (bench.folder / "out/report.html").read_text()
    assert all(words in page for words in ("示例电子", "0042", "REQ-7", "Approved by", base64.b64encode(LOGO).decode()))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s1.peak_rss", "s1.peak", ":5: s1.peak: is neither a scenario nor a `scenario.limit`; did you mean"),
        ("our logo.svg", "model.bin", "is not a PNG, JPEG or SVG"),
        ("our logo.svg", "absent.png", ":4: logo:"),
        ("vendor", "vendour", ":2: vendour: unknown key; did you mean 'vendor'?"),
    ],
)
def test_a_mistake_in_it_is_named_with_its_line(run, old, new, message):
    code, output = run(SECTION.replace(old, new))
    assert (code, message in output) == (2, True), output
