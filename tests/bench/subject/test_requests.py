"""The bytes that the text of a request becomes."""

import http.server
import io
import json
import urllib.parse

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbench._probe.script import Script
from hilbench._subject.conversation import check_requests
from hilbench._subject.routes.encoding import from_escaped, from_hex
from hilbench._subject.settings import LaunchSettings
from hilbench_base.config import NestedError
from hilbench_base.errors import UsageError

quick = settings(derandomize=True, deadline=None, database=None, max_examples=40)
HTTP = {"via": "http", "socket": "8080"}


class Received(http.server.BaseHTTPRequestHandler):
    """A request, as Python's own server reads it."""

    def __init__(self, request, **settings):
        self.rfile = io.BytesIO(LaunchSettings(**HTTP, **settings).route.frame(request))
        self.raw_requestline = self.rfile.readline()
        assert self.parse_request()
        self.body = self.rfile.read()
        assert int(self.headers.get("Content-Length", 0)) == len(self.body)


@pytest.mark.parametrize(
    "line",
    ["GET /a?b=c", "get  /a?b=c ", "/a?b=c", "GET /a?b=c HTTP/1.1", "http://localhost:80/a?b=c"],
)
def test_a_request_may_be_typed_in_several_ways(line):
    request = Received(line)
    assert (request.command, request.path, request.body) == ("GET", "/a?b=c", b"")
    assert request.headers["Host"] == "127.0.0.1:8080"


@pytest.mark.parametrize(
    ("body", "sent", "media_type"),
    [
        ('{"a": 1}', b'{"a": 1}', "application/json"),
        ("a=1&b=2", b"a=1&b=2", "application/x-www-form-urlencoded"),
        ("@@me 你", "@me 你".encode(), "text/plain; charset=utf-8"),
        ("@a b.png", b"\x89\r\n", "image/png"),
    ],
)
def test_a_body_gets_its_type(tmp_path, monkeypatch, body, sent, media_type):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a b.png").write_bytes(b"\x89\r\n")
    request = Received(f"POST / {body}")
    assert (request.body, request.headers["Content-Type"]) == (sent, media_type)


def test_a_header_replaces_the_bench_s_own_in_any_case():
    request = Received("POST / a", headers={"content-type": "audio/wav", "HOST": "device"})
    assert request.headers.get_all("Content-Type") == ["audio/wav"]
    assert request.headers.get_all("Host") == ["device"]


@quick
@given(st.text(min_size=1) | st.sampled_from(["@/etc/passwd", 'a" b\\', "a&b=c#d e", "\r\nX: y"]))
def test_text_stays_text_wherever_the_format_puts_it(text):
    def sent_in(request_format):
        return Received(text, request_format=request_format)

    query = urllib.parse.urlsplit(sent_in("GET /ask?q={input}&n=1").path).query
    assert urllib.parse.parse_qs(query) == {"q": [text], "n": ["1"]}
    assert urllib.parse.unquote(sent_in("GET /words/{input}").path) == f"/words/{text}"
    assert json.loads(sent_in('POST / {"a": "b", "q": "{input}"}').body) == {"a": "b", "q": text}
    assert urllib.parse.parse_qs(sent_in("POST / q={input}").body.decode()) == {"q": [text]}
    assert sent_in("POST / {input}").body == text.encode()


def test_json_is_sent_as_it_is_where_the_format_does_not_quote_it():
    assert Received('[1, "a"]', request_format='POST / {"x": {input}}').body == b'{"x": [1, "a"]}'
    assert Received('{"a": "b"}', request_format="POST / {input}").body == b'{"a": "b"}'


@quick
@given(st.binary())
def test_any_bytes_can_be_written(data):
    assert from_hex(data.hex()) == from_hex(data.hex(":").upper()) == data
    assert from_hex(", ".join(f"0x{byte:02x}" for byte in data)) == data
    assert from_escaped(data.decode("latin-1").encode("unicode_escape").decode()) == data


@pytest.mark.parametrize(
    ("settings", "line", "cause"),
    [
        (HTTP, "hello", "not an HTTP request"),
        (HTTP, "GET /a b", "write a space in a path as %20"),
        (HTTP, "POST / @gone.png", "gone.png is no file"),
        ({"request_encoding": "hex"}, "0a1", "not pairs of hexadecimal digits"),
        ({"request_encoding": "escaped"}, r"C:\users", "unknown escape"),
    ],
)
def test_a_request_that_cannot_be_sent_is_refused(settings, line, cause):
    with pytest.raises(UsageError, match=f"requests.txt: .*{cause}"):
        check_requests(LaunchSettings(**settings), [line], "requests.txt")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"via": "http"}, "needs `socket`"),
        ({"socket": "80", "headers": {"A": "b"}}, "needs `via: http`"),
        ({"reply_end": "x", "framing": "resp"}, "not both"),
        ({"framing": "close"}, "needs a `socket`"),
        ({"reply_encoding": "hex"}, "say where it ends"),
        ({"args": "{output}", "via": "stdin"}, "{output} needs `via: process`"),
        ({"args": "{input}", "request_encoding": "hex"}, "an argument is text"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, cause):
    with pytest.raises(NestedError, match=cause):
        LaunchSettings(**settings).check_route()


@pytest.mark.parametrize("headers", [{"A: b": ""}, {"A": "b\r\nC: d"}, {"Content-length": "1"}])
def test_a_header_that_would_break_the_request_is_refused(headers):
    with pytest.raises(pydantic.ValidationError, match="header"):
        LaunchSettings(**HTTP, headers=headers)


def test_a_large_request_is_in_the_script_once():
    script = Script(".", 1)
    for request in [b"a" * 5000, b"b" * 5000] * 3:
        script.ask(request)
    assert [step[1] for step in script.steps if step[0] == "ask-kept"] == [0, 1] * 3
    assert sum(step[0] == "keep-request" for step in script.steps) == 2
