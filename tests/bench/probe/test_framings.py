"""The probe's parsers of HTTP, server-sent events, RESP and lengths, under ASan and UBSan."""

import http.client
import io
import os
import random
import subprocess
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbench._probe import words
from hilbench._probe.program import SOURCE

pytestmark = pytest.mark.needs("apt")
EFFORT = int(os.environ.get("HILBENCH_EFFORT", "1"))
quick = settings(derandomize=True, deadline=None, database=None, max_examples=150 * EFFORT)
HTTP, RESP = ["use-http"], ["use-resp"]
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
EVENTS = OK + b"Content-Type: text/event-stream\r\n\r\n"


class Parsed(NamedTuple):
    """One message, as the probe saw it."""

    text: bytes
    status: int = 0
    is_error: bool = False
    is_last: bool = False
    problem: str = ""


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    """Gives the messages in a stream that comes in those pieces, and then ends."""
    driver = tmp_path_factory.mktemp("framings") / "driver"
    sources = [SOURCE / name for name in ("base.c", "message.c", "event_stream.c")]
    sources += [*SOURCE.glob("framing_*.c"), Path(__file__).with_name("framing_driver.c")]
    options = ["-O1", "-D_GNU_SOURCE", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["gcc", *options, f"-I{SOURCE}", *sources, "-o", driver], check=True)

    with subprocess.Popen([driver], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def parse(step, pieces, request=b"GET /"):
            process.stdin.write(words.pack([[step, request, *pieces]]))
            process.stdin.flush()
            size = process.stdout.read(4)
            assert size, "the parser died"
            answer = process.stdout.read(int.from_bytes(size, "little") + 1)[:-1]
            messages = [words.unpack(message)[0] for message in words.unpack(answer)[0]]
            return [
                Parsed(text, int(status), is_error == b"1", is_last == b"1", problem.decode())
                for text, status, is_error, is_last, problem in messages
            ]

        yield parse
    assert process.returncode == 0


def cut(stream, rng):
    cuts = sorted(rng.sample(range(len(stream) + 1), rng.randint(0, min(len(stream), 12))))
    return [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def chunked(pieces, extension=b"", trailer=b""):
    chunks = [b"%X%s\r\n%s\r\n" % (len(piece), extension, piece) for piece in pieces if piece]
    return b"".join(chunks) + b"0\r\n" + trailer + b"\r\n"


awkward = st.sampled_from([b"\r\n", b"\r\n\r\n", b"0\r\n\r\n", b"HTTP/1.1 200 OK", b"\0", b"$1"])
bodies = st.lists(st.binary(max_size=20) | awkward, max_size=6)
other_headers = st.sampled_from(
    [b"", b"X-Content-Length: 9\r\n", b"A: b\r\n c\r\n", b"Set-Cookie: " + b"x" * 900 + b"\r\n"]
)


@st.composite
def responses(draw):
    status = draw(st.sampled_from([200, 201, 301, 399, 400, 404, 500]))
    pieces = draw(bodies)
    head = draw(st.sampled_from([b"", b"HTTP/1.1 100 Continue\r\n\r\n"]))
    head += b"HTTP/1.1 %d%s\r\n" % (status, draw(st.sampled_from([b"", b" ", b" Some words"])))
    head += draw(other_headers)
    spell = draw(st.sampled_from([bytes.lower, bytes.upper, bytes.title]))
    if draw(st.booleans()):
        body = b"".join(pieces)
        head += spell(b"content-length:") + draw(st.sampled_from([b"", b" \t"])) + b"%d" % len(body)
    else:
        extension = draw(st.sampled_from([b"", b";a=b"]))
        body = chunked(pieces, extension, draw(st.sampled_from([b"", b"Sum: 1\r\n"])))
        head += spell(b"transfer-encoding: chunked")
    return head + b"\r\n\r\n" + body


def as_python_reads_it(response):
    reply = http.client.HTTPResponse(SimpleNamespace(makefile=lambda _: io.BytesIO(response)))
    reply.begin()
    return Parsed(reply.read(), reply.status, reply.status >= 400, reply.will_close)


@quick
@given(st.lists(responses(), min_size=1, max_size=3), st.randoms())
def test_responses_are_read_as_python_reads_them_however_they_are_cut(parse, series, rng):
    assert parse(HTTP, cut(b"".join(series), rng)) == list(map(as_python_reads_it, series))


@quick
@given(responses(), st.data())
def test_a_response_that_is_cut_short_is_never_whole(parse, response, data):
    assert parse(HTTP, [response[: data.draw(st.integers(0, len(response) - 1))]]) == []


@quick
@given(
    st.lists(st.text("ab: é", max_size=6), min_size=1, max_size=5),
    st.sampled_from([b"\n", b"\r", b"\r\n"]),
    st.sampled_from([b"", b": data: no", b"id: 1", b"event: token", b"datum: no", b"data : no"]),
    st.sampled_from([b"", b"\xef\xbb\xbf"]),
    st.randoms(),
)
def test_an_event_stream_gives_a_line_for_each_data_field(parse, data, end, other, mark, rng):
    fields = [b"data: " + text.encode() + end + other + end + end for text in data]
    head = CHUNKED.replace(OK, EVENTS[:-2])
    stream = head + chunked(cut(mark + b"".join(fields), rng))
    assert parse(HTTP, cut(stream, rng)) == [Parsed("\n".join(data).encode(), 200)]


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (b"HTTP/1.0 200 OK\nServer: x\n\nall\r\n", Parsed(b"all\r\n", 200, is_last=True)),
        (b"\r\nHTTP/1.1 204 No Content\r\n\r\n", Parsed(b"", 204)),
        (b"HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n", Parsed(b"", 304)),
        (b"HTTP/1.0 200\r\nConnection: Keep-Alive\r\nContent-Length: 0\r\n\r\n", Parsed(b"", 200)),
        (OK + b"Connection: close\r\nContent-Length: 0\r\n\r\n", Parsed(b"", 200, is_last=True)),
        (EVENTS + b"data:a\ndata\ndata: END\ndata: b\n", Parsed(b"a\n\nEND", 200, is_last=True)),
        (EVENTS + b"event: error\ndata: no\n\n", Parsed(b"no", 200, True, is_last=True)),
    ],
)
def test_unusual_but_sound_responses(parse, stream, expected):
    assert parse(HTTP, [stream]) == [expected]


@pytest.mark.parametrize(
    ("stream", "problem"),
    [
        (b"x", "does not begin with"),
        (b"HTTP/2 200\r\n", "does not begin with"),
        (b"HTTP/1.1 20 OK\r\n", "status line"),
        (b"HTTP/1.1 2000\r\n", "status line"),
        (b"HTTP/1.1 101 Switching\r\n\r\n", "another protocol"),
        (OK + b"hello\r\n", "no colon"),
        (OK + b"Content-Length: -1\r\n", "not a number"),
        (OK + b"Content-Length: " + b"9" * 30 + b"\r\n", "not a number"),
        (OK + b"Content-Length: 1\r\nContent-Length: 2\r\n", "two different"),
        (OK + b"Transfer-Encoding: gzip, chunked\r\n", "not `chunked`"),
        (CHUNKED + b"1\r\nab", "longer than its size"),
        (CHUNKED + b"f" * 17 + b"\r\n", "hexadecimal"),
        pytest.param(OK + b"A: b\r\n" * 11_000, "64 KiB", id="many-headers"),
        pytest.param(OK + b"\r\n" + bytes((1 << 20) + 1), "overlong", id="long-body"),
    ],
)
def test_a_malformed_response_is_refused_at_once(parse, stream, problem):
    (message,) = parse(HTTP, [stream])
    assert problem in message.problem


def resp(value):
    """Its encoding, and the lines of its text."""
    if value is None:
        return b"$-1\r\n", [b"(nil)"]
    if isinstance(value, int):
        return b":%d\r\n" % value, [b"%d" % value]
    if isinstance(value, bytes):
        return b"$%d\r\n%s\r\n" % (len(value), value), [value]
    parts = list(map(resp, value))
    encoded = b"*%d\r\n" % len(value) + b"".join(encoding for encoding, _ in parts)
    return encoded, [line for _, lines in parts for line in lines]


resp_values = st.recursive(
    st.none() | st.integers() | bodies.map(b"".join), st.lists, max_leaves=6
).map(resp)


@quick
@given(st.lists(resp_values, max_size=3), st.randoms())
def test_resp_values_are_read_however_they_are_cut(parse, values, rng):
    stream = b"".join(encoding for encoding, _ in values) + b"-ERR no\r\n"
    expected = [Parsed(b"\n".join(lines)) for _, lines in values]
    assert parse(RESP, cut(stream, rng)) == [*expected, Parsed(b"ERR no", is_error=True)]


@quick
@given(bodies, st.sampled_from([2, 4]), st.sampled_from(["big", "little"]), st.randoms())
def test_lengths_are_read_however_they_are_cut(parse, texts, size, order, rng):
    stream = b"".join(len(text).to_bytes(size, order) + text for text in texts)
    step = ["use-length-prefix", size, order == "big"]
    assert parse(step, cut(stream, rng)) == list(map(Parsed, texts))


SEEDS = {
    "use-http": [
        OK + b"Content-Length: 5\r\nConnection: keep-alive\r\n\r\nhello" + OK + b"\r\nrest",
        b"HTTP/1.1 100 Continue\r\n\r\n"
        + CHUNKED
        + chunked([b"ab", b"c" * 17], b";x", b"A: b\r\n"),
        EVENTS + b"\xef\xbb\xbfdata: a\r\nevent: error\n: b\rdata\n\ndata: END\n",
    ],
    "use-resp": [resp([b"ab", [None, 7], []])[0] + b"+OK\r\n%1\r\n_\r\n!2\r\nno\r\n"],
}
INSERTS = [b"\r", b"\n", b":", b" ", b"\0", b"\xff", b"-", b"9" * 11, b"f" * 16, b"x" * 300]


def mutate(stream, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(stream) + 1)
        part = stream[rng.randrange(len(stream) + 1) :][: rng.randint(1, 40)]
        insert = rng.choice([b"", rng.randbytes(1), part, rng.choice(INSERTS)])
        stream = stream[:start] + insert + stream[start + rng.choice([0, 0, 1, 5]) :]
    return stream


@pytest.mark.parametrize("step", SEEDS)
def test_fuzzed_streams_harm_nothing_and_read_the_same_however_they_are_cut(parse, step):
    rng = random.Random(1)
    problems = set()
    for _ in range(10_000 * EFFORT):
        stream = mutate(rng.choice(SEEDS[step]), rng)
        request = rng.choice([b"GET /", b"GET /", b"HEAD /"])
        messages = parse([step], [stream], request)
        assert parse([step], cut(stream, rng), request) == messages, stream
        problems.update(message.problem for message in messages)
    assert len(problems) >= 3, "sound messages, and several ways to break them"
