"""The report as its readers see it: in Chromium, and as a PDF."""

import base64
import http.server
import io
import os
import random
import shutil
import threading

import pypdf
import pytest
from playwright.sync_api import sync_playwright

from hilbench._record import ReportInfo
from hilbench._reports import formats
from support import made_up
from support.bench import hilbench
from support.made_up import MIB, record
from support.made_up_failures import crashed, hung, profiled
from support.made_up_simulation import physical, simulated, start

AWKWARD_TEXT = "<script>document.title='run'</script><img src=x.png>模型太短" + "W" * 200
CHROMIUM_OPTIONS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
OVERFLOWING_ELEMENTS = """[...document.querySelectorAll('main *:not(.wide *)')]
    .filter(element => element.getBoundingClientRect().right > innerWidth)
    .map(element => element.outerHTML)"""


def failing():
    info = ReportInfo(
        vendor="示例电子", requirements={"footprint.peak_rss": "REQ-7"}, sign_off=["Approved by"]
    )
    startup = made_up.startup([0.2 + step / 500 for step in range(20)])
    startup.description = "W" * 2000
    startup.arguments = ["--key", "W" * 400]
    return record(
        startup,
        made_up.memory(11 * MIB),
        made_up.fault("crashes", AWKWARD_TEXT),
        made_up.accuracy([1] * 72, AWKWARD_TEXT),
        made_up.soak(random.Random(0)),
        made_up.skipped(),
        report=info,
    )


def pdf_pages(*records):
    reader = pypdf.PdfReader(io.BytesIO(formats()[".pdf"].render(records)))
    return [page.extract_text() for page in reader.pages]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_OPTIONS, timeout=300_000
        )


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report at a desktop's width, having checked it at a phone's too."""
    page = browser.new_page()
    page.set_default_timeout(120_000)
    requested = []
    page.on("request", lambda request: requested.append(request.url))

    def show(*records):
        path = tmp_path / "report.html"
        path.write_bytes(formats()[".html"].render(records))
        requested.clear()
        page.goto(path.as_uri())
        assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate(
            "[...document.links].every(link => document.getElementById(link.hash.slice(1)))"
        )
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(OVERFLOWING_ELEMENTS) == []
            assert page.locator(".banner").first.bounding_box()["y"] < 400
        return page

    yield show
    page.close()


def test_a_failing_run(show):
    page = show(failing())
    assert page.title() == "my-app on stand-in: FAIL"
    assert "Emulated target" in page.inner_text("#summary")
    row = page.locator(".requirements tr", has_text="REQ-7").locator("td").all_inner_texts()
    assert row[3:] == ["1 run", "≤ 10 MiB", "11 MiB", "−10 %", "FAIL"]
    assert page.locator(".troubles .chip").all_inner_texts() == ["FAIL", "FAIL", "SKIPPED"]
    assert page.locator("img.chart").count() == 4
    text = page.inner_text("#evidence")
    assert text.count(AWKWARD_TEXT) == 2
    for phrase in (
        "past the end of the file",
        "translation fault",
        "72 h of virtual time",
        "95% interval",
        "model.bin",
    ):
        assert phrase in text
    assert made_up.file("model.bin").sha256 in page.inner_text("#provenance")
    assert "hilbench run suite.yaml --target stand-in" in page.inner_text("#provenance")


def test_a_crash_and_a_hang_with_their_backtraces(show):
    run = record(crashed(), hung())
    page = show(run)
    assert page.title() == "my-app on stand-in: FAIL"
    crash, main, workers = page.locator(".backtrace").all()
    first, awkward, unnamed = (row.all_inner_texts() for row in cells_of(crash))
    assert first == ["0", "store inlined", "src/decode.c:32", "app+0x10a3c"]
    assert "</code><script>" in awkward[1]
    assert unnamed == ["2", "no symbol", "", "libeach.so+0x2d4"]
    assert "waits in read, on standard input" in main.inner_text()
    assert "and 2 more: waits in futex" in workers.inner_text()
    printed = "".join(pdf_pages(run))
    for text in ("src/decode.c:32", "its stack is damaged", "beef000c", "has no symbols", "futex"):
        assert text in page.inner_text("#evidence")
        assert text in printed


def cells_of(tile):
    return [row.locator("td") for row in tile.locator("tr:has(td)").all()]


def test_a_flame_graph_sets_each_function_on_its_caller_at_its_share(show):
    run = record(profiled())
    page = show(run)
    assert page.title() == "my-app on stand-in: PASS"
    assert page.inner_text(".profiled h4") == "Flame graph of one start (emulated)"
    whole, infer, multiply = (
        page.locator(f'.flame span[title^="{name},"]').bounding_box()
        for name in ("main", "infer", "multiply")
    )
    assert multiply["width"] / whole["width"] == pytest.approx(0.6, abs=0.01)
    assert (multiply["x"], multiply["y"] + multiply["height"]) == pytest.approx(
        (infer["x"], infer["y"]), abs=1
    )
    (printed,) = [text for text in pdf_pages(run) if "Flame graph" in text]
    assert all(text in printed for text in ("multiply", "infer", "[kernel]", "60.0%"))


def test_a_passing_run_and_an_incomplete_one(show):
    page = show(record(made_up.memory(), emulated=None))
    assert page.inner_text(".banner strong") == "PASS"
    assert "Not known to be physical" in page.inner_text("#summary")
    assert page.locator(".troubles").count() == 0

    unrun = [made_up.skipped(name, "it was not run") for name in "ab"]
    page = show(record(made_up.memory(), *unrun, finished=None, left_out=["c"]))
    assert page.inner_text(".banner strong") == "INCOMPLETE"
    assert "1 of 3 requirements met" in page.inner_text(".banner")
    problems = page.inner_text(".troubles")
    for phrase in ("did not finish", "a, b: it was not run", "Left out of this run: c"):
        assert phrase in problems


def test_a_simulated_board_alone_and_beside_a_physical_one(show):
    prediction = simulated(start(0.7), source=AWKWARD_TEXT)
    page = show(prediction)
    assert page.title() == "my-app on gateway (simulated): INCOMPLETE"
    assert AWKWARD_TEXT in page.inner_text("#profile-1")
    whole, storage = (page.locator(part).bounding_box() for part in (".stack", ".stack .storage"))
    assert storage["width"] / whole["width"] == pytest.approx(0.65, abs=0.01)
    page = show(prediction, physical(start(1)))
    assert page.locator("#predictions .chip").first.inner_text() == "outside the band"
    pages = pdf_pages(prediction)
    assert "Where the time went" in pages[0]
    assert all("INCOMPLETE · simulated" in text for text in pages)


def test_targets_side_by_side_with_where_they_disagree(show):
    emulated = record(made_up.startup([0.5]), made_up.memory(8 * MIB), made_up.fault())
    board = record(
        made_up.startup([0.1]),
        made_up.memory(9 * MIB),
        made_up.fault("crashes"),
        target="board",
        emulated=False,
    )
    page = show(emulated, board)
    assert page.title() == "my-app on 2 targets: FAIL"
    assert page.locator(".disagreement p b").all_inner_texts() == ["footprint", "model-cut-short"]
    assert "stand-in (emulated)" in page.inner_text("#disagreements")


@pytest.mark.needs("apt")
def test_the_pdf_has_the_verdict_on_page_one_and_the_evidence_after():
    first, *rest = pdf_pages(failing())
    for phrase in (
        "FAIL",
        "SKIPPED",
        "Emulated target",
        "示例电子",
        "REQ-7",
        "11 MiB",
        f"Page 1 of {len(rest) + 1}",
    ):
        assert phrase in first
    assert "Evidence" in rest[0]
    assert all("FAIL · emulated" in page for page in rest)
    assert "<img src=x.png>模型太短" in "".join(rest).replace("\n", "")
    assert "Approved by" in rest[-1]


@pytest.mark.needs("apt")
def test_page_one_holds_eight_described_scenarios_with_twelve_requirements():
    limits = dict.fromkeys(
        ["peak_rss", "growth", "files_size", "minor_faults", "allocation_calls"], MIB
    )
    samples = {
        series: [0, 0]
        for series in ("peak_rss", "held", "file_sizes", "minor_faults", "allocation_calls")
    }
    scenarios = [made_up.startup([0.1] * 3, name=name) for name in ("cold-start", "warm-start")]
    scenarios += [made_up.judged(made_up.scenario("memory", "footprint", limits), samples=samples)]
    scenarios += [
        made_up.fault("survives", name=name)
        for name in ("weights-short", "weights-cut-while-running")
    ]
    scenarios += [
        made_up.accuracy([1] * 72).model_copy(update={"name": f"answers-{number}"})
        for number in range(3)
    ]
    for result in scenarios:
        result.description = (
            f"What {result.name} shows, in a sentence of the length that a customer would read."
        )
    first, second, *_ = pdf_pages(record(*scenarios))
    assert "12 of 12 requirements met" in first
    assert first.count("PASS") == 14  # with the banner and the footer
    assert "What answers-2 shows" in first
    assert "Evidence" in second


def test_a_logo_cannot_make_the_report_fetch_anything(show):
    requested = []

    class Handler(http.server.BaseHTTPRequestHandler):
        """Notes every request."""

        def do_GET(self):
            requested.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        image = f'<image href="http://127.0.0.1:{server.server_port}/x.png" width="9" height="9"/>'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">{image}</svg>'
        logo = ReportInfo(
            logo=f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        )
        assert "PASS" in pdf_pages(record(made_up.fault(), report=logo))[0]
        assert show(record(made_up.fault(), report=logo)).locator(".logo").is_visible()
        server.shutdown()
    assert requested == []


@pytest.mark.needs("apt")
def test_a_missing_cjk_font_is_named(tmp_path):
    (tmp_path / "record.json").write_text(
        record(made_up.fault(), report=ReportInfo(vendor="示例")).model_dump_json()
    )
    config = tmp_path / "fonts.conf"
    fonts = "<dir>/usr/share/fonts/truetype/dejavu</dir>"
    config.write_text(f"<fontconfig>{fonts}<cachedir>{tmp_path}</cachedir></fontconfig>")
    process = hilbench(
        "report",
        tmp_path,
        "--out",
        tmp_path / "a.pdf",
        env=os.environ | {"FONTCONFIG_FILE": str(config)},
    )
    assert process.returncode == 0
    assert "apt-get install fonts-noto-cjk" in process.stderr
