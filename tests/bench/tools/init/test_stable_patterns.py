"""A pattern that `hilbench init` writes must hold on another day and another machine."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbench._probe.patterns import to_posix
from hilbench._tools.init.patterns import (
    Vocabulary,
    looks_like_prompt,
    prompt_pattern,
    ready_pattern,
)

KNOWN = Vocabulary(["buildbox", "swordfish"])


@pytest.mark.parametrize(
    ("output", "pattern"),
    [
        ("READY", "^READY"),
        ("pid 12 is up", "pid [0-9]+ is up"),
        ("READY\nstill here", "^READY"),
        ("7:M 30 Dec 2026 08:00:00.1 * Ready to accept connections", "Ready to accept connections"),
        ("2026-12-30 08:00:00: (server.c.1) server started (lighttpd/1.4.69)", "server started"),
        ("Mi 30. Dez 08:00:00 CET 2026 bereit", "bereit"),
        ("Dec  1 08:00:00 buildbox app[12]: all set", "app.*all set"),
        ("built in December, up", "built in.*up"),
        ("Serving HTTP on 0.0.0.0 port 80 (http://0.0.0.0:80/) ...", "Serving HTTP on.*port"),
        ("listening at gateway.example.org or [fe::ab] for root", r"listening at.*or.*for"),
        ('{"time":"2026-12-30T08:00:00Z","host":"kiwi","msg":"up"}', 'time.*msg":"up'),
        ("model loaded in 950 ms from /tmp/abc/model", "model loaded in.*from"),
        ("\x1b[32mall\x1b[0m set\r", "all.*set"),
        ("your key is swordfish today", "your key is.*today"),
        ("模型 就绪", "模型 就绪"),
        ("loading\nwaiting\ntick 1\ntick 2\ntick 3", "^tick"),
        ("all set, nearly\nall set", "^all set$"),
        ("up\n2026-12-30 08:00:00", "^up"),
        ("Wed Dec 30 08:00:00 UTC 2026", None),
    ],
)
def test_a_ready_line(output, pattern):
    assert ready_pattern(output + "\n", "", KNOWN) == pattern


def test_a_word_that_differs_between_two_starts_is_dropped():
    other = Vocabulary(other_output="session calm-heron is up\n")
    assert ready_pattern("session brave-otter is up\n", "", other) == "session.*is up"


def test_a_line_that_says_ready_wins_over_the_other_stream():
    assert ready_pattern("My App\n", "loading\nready now\n", KNOWN) == "ready now"


_TIMES = st.datetimes(datetime(1970, 1, 2), datetime(2200, 1, 1), timezones=st.just(UTC))
_STAMPS = ["%c", "%d %b %Y %T.%f", "%A, %B %d %I:%M %p %Z", "%b %e %T", "[%d/%b/%Y:%T %z]", "%a"]


@settings(max_examples=60)
@given(_TIMES, _TIMES, st.sampled_from(_STAMPS), st.sampled_from(["{} it is up", "up {} now"]))
def test_the_pattern_is_the_same_on_any_date(one, other, stamp, form):
    lines = [form.format(time.strftime(stamp)) + "\n" for time in (one, other)]
    assert re.search(ready_pattern(lines[0], "", KNOWN), lines[1])


@settings(max_examples=100)
@given(st.text(st.sampled_from("ab1 .*[(\\$^|?>é\t\x1b\0:"), max_size=30))
def test_a_pattern_matches_its_own_line_and_suits_the_target(line):
    for pattern in (ready_pattern(line + "\n", "", KNOWN), prompt_pattern(line, KNOWN)):
        if pattern:
            assert pattern.isprintable()
            assert re.search(pattern, line)
            assert "[0-9]" in pattern or to_posix(pattern)


@pytest.mark.parametrize(
    ("prompt", "pattern"),
    [
        ("> ", "^> $"),
        ("sqlite> ", "^sqlite> $"),
        ("(gdb) ", r"^\(gdb\) $"),
        ("In [1]: ", r"\]: $"),
        ("127.0.0.1:6379> ", "> $"),
        ("buildbox# ", "# $"),
        ("me@kiwi:~/app$ ", r"\$ $"),
        ("Dec> ", "> $"),
        ("\x1b[1m>\x1b[0m ", r"^\x1b\[1m>\x1b\[0m $"),
    ],
)
def test_a_prompt(prompt, pattern):
    assert looks_like_prompt(prompt)
    assert prompt_pattern(prompt, KNOWN) == pattern


@pytest.mark.parametrize("line", ["", "Loading...", "50%", "\r[####] "])
def test_what_is_no_prompt(line):
    assert not looks_like_prompt(line)
