"""Both sides of the probe's protocol refuse a message that its declaration does not allow."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe import words
from hilbench._probe.client import Probe
from hilbench._probe.link import Link
from hilbench._probe.messages import MalformedMessage, decode_event, decode_reply, specification
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench_base.errors import BenchError
from support.bench import running_probe

VALID = {"number": b"7", "flag": b"1", "text": b"stdout", "bytes": bytes(16), "texts": [b"a"]}
INVALID = {
    "number": [b"", b"7x", b" 7", b"-"],
    "flag": [b"2", b""],
    "text": [b"a\0"],
    "bytes": [],
    "texts": [b"x"],
}


def valid(fields):
    return [VALID[field.type] for field in fields]


def malformed(fields):
    """With a word too many, too few, or of the wrong type."""
    given = valid(fields)
    if not fields or fields[-1].repeat != "*":
        yield [*given, b"1"]
    if needed := sum(not field.repeat for field in fields):
        yield given[: needed - 1]
    for index, field in enumerate(fields):
        yield from ([*given[:index], word, *given[index + 1 :]] for word in INVALID[field.type])


@pytest.mark.parametrize("name", specification("EVENT"))
def test_the_host_knows_every_event_and_refuses_a_malformed_one(name):
    fields = specification("EVENT")[name]
    Trace().add(words.pack([name, *valid(fields)]))
    for wrong in malformed(fields):
        with pytest.raises(MalformedMessage, match=name):
            Trace().add(words.pack([name, *wrong]))


@pytest.mark.parametrize(
    "message", [b"", words.pack(["news"]), words.pack(["end"]) + b"x", b"\3\0\0\0endX"]
)
def test_the_host_refuses_an_unknown_or_broken_event_or_reply(message):
    for decode in (decode_event, lambda reply: decode_reply("reset", reply)):
        with pytest.raises(MalformedMessage):
            decode(message)


@given(
    st.sampled_from(sorted(specification("EVENT"))),
    st.lists(st.binary(max_size=4) | st.sampled_from([b"0", b"1"])),
)
def test_any_event_is_decoded_whole_or_refused(name, given):
    try:
        _, event = decode_event(words.pack([name, *given]))
    except MalformedMessage:
        return
    assert len(event) == len(given)


def test_the_probe_refuses_a_malformed_greeting():
    with running_probe() as (stream, _), pytest.raises(BenchError, match="no valid owner"):
        Link(stream, owner="a\0b")


def test_the_probe_runs_no_script_with_a_malformed_step_and_no_malformed_request():
    steps = [
        [name, *wrong]
        for name, fields in specification("STEP").items()
        for wrong in malformed(fields)
    ]
    requests = [["start", 0, step] for step in (*steps, ["dance"], b"no list")]
    requests += [["dance"], ["read"], ["read", "a", "b"], ["dismiss", "me"], ["begin", 10**30]]
    assert len(steps) > 100
    with running_probe() as (stream, _):
        line = Link(stream)
        for message in (*map(words.pack, requests), words.pack(["describe"]) + b"xyz"):
            with pytest.raises(BenchError, match=r"^(malformed message|unknown)"):
                decode_reply("start", line.call(message))
        assert decode_reply("ping", line.call(words.pack(["ping", "a"]))) == {"words": [b"a"]}


def test_the_probe_knows_every_declared_step_by_its_fields():
    """It checks a whole script before it runs any, so only the last step here is refused."""
    script = Script(".", 30)
    for name, fields in specification("STEP").items():
        script.add(name, *valid(fields))
    script.add("dance")
    with running_probe() as (stream, _), pytest.raises(BenchError, match="unknown step 'dance'"):
        Probe(Link(stream)).run(script)
