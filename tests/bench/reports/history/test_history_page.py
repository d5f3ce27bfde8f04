"""The history as its readers see it: in Chromium, and as a PDF."""

import io
import shutil

import pypdf
import pytest
from playwright.sync_api import sync_playwright

from hilbench._reports.history.charts import FRAME, Chart
from hilbench._reports.history.page import draw
from hilbench._reports.pdf import print_page
from support import made_up
from support.made_up_history import history_of, peak, run
from support.made_up_simulation import simulated, start

AWKWARD = "\"><script>document.title='run'</script><img src=x.png>构建" + "W" * 140
OVERFLOWING_ELEMENTS = """[...document.querySelectorAll('main *:not(.wide *)')]
    .filter(element => element.getBoundingClientRect().right > innerWidth)
    .map(element => element.outerHTML)"""


@pytest.fixture(scope="module")
def page_text(tmp_path_factory):
    """Start-up steps past its limit at the awkward build, memory creeps, and one run is killed."""
    records = []
    for number in range(12):
        slow = number >= 8
        scenarios = made_up.startup([0.5 if slow else 0.3], 0.4), peak(8 + number / 10)
        records.append(run(number, *scenarios, **({"finished": None} if number == 3 else {})))
        prediction = simulated(start(0.4))
        prediction.label, prediction.started = records[-1].label, records[-1].started
        records.append(prediction)
    records[16].label = AWKWARD
    history = history_of(tmp_path_factory.mktemp("runs"), records)
    history.archive.left_out.append(f"{AWKWARD}/record.json: the record is damaged")
    return draw(history)


@pytest.fixture
def browser():
    options = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=options, timeout=300_000
        )


def test_the_page_leads_with_its_findings_and_fetches_nothing(browser, page_text, tmp_path):
    path = tmp_path / "history.html"
    path.write_text(page_text)
    page = browser.new_page()
    page.set_default_timeout(120_000)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]
    assert page.title() == "History of my-app on 2 targets (1 simulated): FAILING"
    assert page.locator("script, img").count() == 0
    assert page.evaluate("[...document.links].every(a => document.getElementById(a.hash.slice(1)))")
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OVERFLOWING_ELEMENTS) == []
        assert page.locator(".finding").first.bounding_box()["y"] < 800

    assert page.locator(".finding .chip").all_inner_texts() == ["FAILING", "STEP", "CREEP"]
    step = page.locator(".finding").nth(1).inner_text()
    assert f"At build {AWKWARD}, after b7" in step
    assert "300 ms → 500 ms\nemulated" in step
    assert AWKWARD in page.inner_text("#left-out")

    tile = page.locator("#track-1 .tile", has_text="startup_p95")
    dots = [dot.bounding_box() for dot in tile.locator("circle").all()]
    limit, mark = (tile.locator(part).bounding_box() for part in (".limit", ".step"))
    assert [dot["y"] < limit["y"] for dot in dots] == [False] * 7 + [True] * 4
    assert dots[6]["x"] < mark["x"] < dots[7]["x"]
    assert tile.locator(".gap title").all_text_contents() == ["b3: incomplete"]
    assert "simulated, band 320 to 500 ms" in page.inner_text("#track-2")
    assert page.locator("#track-2 .band").count() == 3


@pytest.mark.needs("apt")
def test_the_pdf_has_the_findings_on_page_one_and_the_charts_after(page_text):
    reader = pypdf.PdfReader(io.BytesIO(print_page(page_text)))
    first, *rest = (page.extract_text() for page in reader.pages)
    for phrase in ("FAILING", "STEP", "CREEP", "构建", "LEFT OUT"):
        assert phrase in first
    assert "limit ≤ 400 ms" in rest[0]
    assert all("partly emulated · partly simulated" in text for text in rest)


@pytest.mark.slow
def test_a_limit_that_changes_or_lies_far_off_is_drawn_as_it_was(tmp_path):
    limits = [0.35, 0.35, 60, 60]
    records = [run(number, made_up.startup([0.3], limit)) for number, limit in enumerate(limits)]
    history = history_of(tmp_path, records)
    ((track, all_series, _),) = history.chapters
    chart = Chart(track, next(each for each in all_series if each.name == "startup_p95"))
    near, far = (float(stretch.split()[-1]) for stretch in chart.limit.split("M")[1:])
    assert FRAME.above == far < FRAME.top < near < next(chart.dots).y
    assert chart.limit_label.text == "limit ≤ 60 s, off the scale"
    assert "Before b2 the limit was ≤ 350 ms." in draw(history)


def test_a_creep_is_drawn_along_its_figure_on_both_sides_of_a_step(tmp_path):
    records = [run(number, peak(6 + number / 25 + 2 * (number >= 8))) for number in range(16)]
    ((track, (series,), _),) = history_of(tmp_path, records).chapters
    chart = Chart(track, series)
    heights = {dot.x: dot.y for dot in chart.dots}
    ends = [end for piece in chart.movements if piece[0].text == "creep" for end in piece]
    assert len(ends) == 4
    assert [end.y for end in ends] == pytest.approx([heights[end.x] for end in ends], abs=2)
