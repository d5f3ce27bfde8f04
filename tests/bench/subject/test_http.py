"""Subjects that speak HTTP."""

import json

import pytest

from support.bench import in_process
from support.servers import scripted_server

pytestmark = pytest.mark.slow


def ask(bench, *requests, on=None, options="", **scenario):
    """A latency scenario that sends those requests once each."""
    (bench.folder / "requests.txt").write_text("\n".join(requests))
    defaults = {"kind": "latency", "requests": "requests.txt", "repeat": 1, "warmup": 0}
    scenario = defaults | {"limits": {"latency_max": "50 s"}} | scenario
    server = scripted_server(bench.folder, "http", on=on, options=options)
    return bench.run(scenario, via="http", **server)


def answers(bench, cases, **settings):
    rows = [json.dumps({"input": request, "expected": label}) for request, label in cases.items()]
    (bench.folder / "cases.jsonl").write_text("\n".join(rows))
    scenario = {"kind": "accuracy", "dataset": "cases.jsonl", "limits": {"accuracy": "100 %"}}
    return bench.run(scenario | settings, via="http", **scripted_server(bench.folder, "http"))


def test_the_reply_is_the_body_however_it_is_framed(bench):
    (bench.folder / "upload.bin").write_text("x" * 300_000)
    result = answers(
        bench,
        {
            "GET /head/body": "hello",
            "GET /chunked/chunk/sleep=0.02/chunk/last": "hellohello",
            "GET /old/body/sleep=0.02/body/close": "hellohello",
            "GET /closing/body/close": "hello",
            "GET /head/body/close": "hello",  # a close with no warning
            "GET /continue/head/body": "hello",
            "GET /head/body/sleep=0.05/close": "hello",  # and one that crosses the next request
            "GET /events/event/comment/event/close": "hello\nhello",
            'POST /echo {"a": "你好"}': '{"a": "你好"}',
            "POST /echo @upload.bin": "x" * 300_000,
            "POST /head/body/sleep=0.05/close": "hello",
            "PUT /echo @upload.bin": "x" * 300_000,
        },
    )
    assert result.code == 0, result.output
    assert "upload.bin" in [file["name"] for file in result.record["inputs"]]


def test_a_stream_that_stays_open_ends_at_reply_end(bench):
    cases = {"GET /events/event/done/sleep=600": "hello", "GET /head/body": "hello"}
    result = answers(bench, cases, reply_end=r"^\[DONE\]")
    assert result.code == 0, result.output
    result = ask(bench, "GET /events/event/close", reply_end=r"^\[DONE\]")
    assert "ended its stream with no event that matches" in result.scenario["reason"]


def test_a_late_body_is_timed_with_the_first_byte_apart(bench):
    result = ask(bench, "GET /head/sleep=0.3/body", repeat=3)
    assert result.code == 0, result.output
    assert result.value("latency_p50") >= 0.3
    assert result.value("first_body_byte_p50") >= 0.3
    assert result.value("first_byte_p50") < result.value("first_body_byte_p50")
    assert result.value("longest_gap") > 0
    assert in_process("verify", result.folder)[0] == 0


def test_an_event_stream_s_headers_and_comments_are_not_its_first_byte(bench):
    request = "GET /events/sleep=0.1/comment/sleep=0.1/event/sleep=0.1/event/close"
    result = ask(bench, request, limits={"first_byte_p95": "199 ms"})
    assert result.code != 0
    assert 0.2 <= result.value("first_byte_p95") <= result.value("latency_max")


def test_a_status_of_404_fails_without_showing_the_headers(bench):
    result = ask(bench, "GET /missing/body", headers={"Authorization": "Bearer hunter2"})
    assert result.code == 1
    assert "with the error 'HTTP 404 Not Found: hello'" in result.scenario["reason"]
    written = [path.read_bytes() for path in result.folder.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in written)


def test_an_error_status_is_a_wrong_answer_even_with_the_right_body(bench):
    result = answers(bench, {"GET /missing/body": "hello", "GET /head/body": "hello"})
    assert (result.code, result.value("accuracy")) == (1, 0.5)


def test_headers_are_sent_and_a_head_request_gets_no_body(bench):
    result = answers(bench, {"GET /request": "abc"}, headers={"X-Key": "abc"}, answer="Key: (.*)")
    assert result.code == 0, result.output
    assert ask(bench, "HEAD /head", "GET /head/body", on="app.sock").code == 0


@pytest.mark.parametrize(
    ("request_line", "cause"),
    [
        ("GET /body", "does not begin with `HTTP/1.`"),
        ("GET /head/body/body", "longer than its Content-Length"),
        ("GET /chunked/body/chunk", "size is not a hexadecimal number"),
        ("GET /chunked/forever=chunk", "longer than the limit of 1 MiB"),
        ("GET /forever=continue", "headers past the limit of 64 KiB"),
        ("GET /chunked/chunk/close", "closed the connection in the middle of its reply"),
        ("GET /close", "closed the connection with no reply"),
        ("GET /old/body/sleep=0.05/reset/close", "in the middle of its reply"),
        ("GET /events/event/half-event/close", "in the middle of an event"),
        ("GET /events/comment/close", "event stream with no data"),
        ("GET /head/body/head/body", "a response that answers no request"),
        ("GET /head/abort", "died of SIGABRT"),
    ],
)
def test_a_bad_reply_fails_with_its_cause(bench, request_line, cause):
    result = ask(bench, request_line)
    assert result.code == 1, result.output
    assert cause in result.scenario["reason"]


def test_a_request_that_was_read_and_dropped_is_repeated_only_if_that_is_harmless(bench):
    result = ask(bench, "GET /only-first/head/body", repeat=4)
    assert result.code == 0, result.output
    assert "3 of the requests had to be sent twice" in " ".join(result.scenario["details"]["notes"])
    result = ask(bench, "POST /only-first/head/body", repeat=4)
    assert result.code == 1
    assert "closed the connection with no reply" in result.scenario["reason"]


def test_an_interim_response_is_not_the_first_byte(bench):
    assert ask(bench, "GET /continue/sleep=0.1/head/body").value("first_byte_p50") >= 0.1


def test_a_stream_that_never_ends_misses_the_deadline(bench):
    result = ask(bench, "GET /events/event/sleep=600", timeout="3 s", kind="latency")
    assert result.code == 1
    assert "within 3 s; its unfinished reply ended in 'hello'" in result.scenario["reason"]


@pytest.mark.parametrize(("connection", "changes"), [("lasting", 0), ("per-request", 9)])
def test_a_connection_lasts_unless_each_request_is_to_have_one(bench, connection, changes):
    (bench.folder / "requests.txt").write_text("GET /port")
    soak = {"kind": "soak", "requests": "requests.txt", "count": 10, "connection": connection}
    result = bench.run(soak, via="http", **scripted_server(bench.folder, "http"))
    assert min(result.value("changed_answers"), 1) == min(changes, 1)


@pytest.mark.parametrize(("on", "ending"), [(None, "head/body"), ("app.sock", "old/body/close")])
def test_clients_are_in_flight_together(bench, on, ending):
    """The server answers only when it has four requests at once."""
    result = ask(bench, f"GET /meet=4/sleep=0.05/{ending}", clients=4, repeat=12, on=on)
    assert result.code == 0, result.output
    samples = result.scenario["samples"]
    assert len(samples["latency"]) == 12
    assert 12 / sum(samples["latency"]) < result.value("throughput") <= 4 / 0.05
    assert in_process("verify", result.folder)[0] == 0


def test_fewer_clients_do_not_satisfy_that_server(bench):
    result = ask(bench, "GET /meet=4/head/body", clients=3, repeat=12, timeout="3 s")
    assert "did not answer request 1 of 12" in result.scenario["reason"]


def test_the_wait_of_a_client_that_is_served_last_is_counted(bench):
    request = "GET /sleep=0.02/head/body"
    result = ask(bench, request, clients=2, repeat=40, options="one-at-a-time")
    assert result.code == 0, result.output
    assert result.value("latency_max") >= 10 * 0.02


def test_an_error_among_several_clients_is_laid_to_its_own_request(bench):
    result = ask(bench, "GET /sleep=0.2/head/body", "GET /missing/body", clients=2)
    assert "answered 'GET /missing/body' with the error" in result.scenario["reason"]
