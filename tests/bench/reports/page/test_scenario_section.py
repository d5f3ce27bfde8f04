"""What the page shows of one scenario."""

from hilbench._judging.findings import Findings, Metric
from hilbench._judging.judge import Criteria, judge
from hilbench._record.crash import Crash
from support.made_up import judged, record, scenario
from support.reading import drawn, page_text


def test_a_figure_is_set_against_its_own_series_whatever_its_name():
    metrics = {
        "worst": Metric("s", "latency", max),
        "latency_elsewhere": Metric("s", "other", max),
        "rate": Metric("count", "latency", len, nature="rate"),
    }
    criteria = Criteria("replies", "latency", metrics, dict.fromkeys(metrics, 9))
    result = judge(criteria, Findings({"latency": [1, 2, 3], "other": [4, 5]}))
    page = drawn(".html", record(result))
    assert page.count('class="gauge"') == 1
    assert "worst (emulated): 3 s, limit ≤ 9 s" in page


def test_every_crash_is_shown_with_its_thread_and_handler():
    first = Crash("SIGBUS", in_thread=True, handler_exit_code=0)
    others = [Crash("SIGSEGV", address=place, in_child=True) for place in range(14)]
    result = judged(
        scenario("memory", "dies"),
        {"failure": "it crashed", "crash": first, "more_crashes": others},
    )
    text = page_text(record(result), "evidence")
    assert "Signal SIGBUS In a thread Handler caught the signal, and exited with 0" in text
    assert "SIGSEGV at address 0xb in a child process 2 more" in text
