"""Replies that look like errors, where no protocol marks them so.

A program that only complains is quick and small, and a suite must not pass it for that.
"""

import re
from typing import NamedTuple

from hilbench._probe.readings import RecordedReply
from hilbench._subject.run import SubjectRun

# These are tried on a reply's first line, since later in a page of text a line may say anything.
_OPENINGS = [
    r"(?i)^\W*(\w+ )?(error|fatal|failed|usage)( near |:|$)",
    r"^-?ERR(OR)?\b",
    r"^[-\w./]+: (error|fatal)\b",
    r"^(Traceback \(|[\w.]*(Error|Exception): )",
    r"(?i)\b(syntax error|(unknown|invalid) command|command not found)\b",
]
_JSON_FIELDS = [r'"error"\s*:\s*(true|"[^"]|\{)', r'"status"\s*:\s*"(error|fail)']
_LONGEST_JSON_ERROR = 1000  # characters; a longer reply is more likely a list of others' errors


class LikelyError(NamedTuple):
    """The first such reply, and a value for `error_reply` that matches it."""

    request: str
    line: str
    pattern: str | None  # None if its wording does not show what other errors look like


def find_likely_error(run: SubjectRun) -> LikelyError | None:
    if run.settings.error_reply or run.settings.framing == "resp":
        return None
    for request, reply in zip(run.requests, run.trace.replies, strict=False):
        for line, pattern in _candidates(reply):
            if re.search(pattern, line):
                return LikelyError(request, line.strip(), pattern)
        if complaint := _complaint_in_place_of_reply(run, request, reply):
            return LikelyError(request, complaint, None)
    return None


def _complaint_in_place_of_reply(run: SubjectRun, request: str, reply: RecordedReply) -> str | None:
    """What it says on standard error when it has no answer, in whatever words."""
    without_end_mark = run.settings.without_end_mark
    if without_end_mark(reply.text).strip() not in ("", request.strip()):
        return None
    lines = (without_end_mark(line).strip() for line in reply.stderr.splitlines())
    return next((line for line in lines if line and line != request.strip()), None)


def _candidates(reply: RecordedReply) -> list[tuple[str, str]]:
    lines = reply.text.splitlines()
    openings = [*lines[:1], *reply.stderr.splitlines()]
    pairs = [(line, pattern) for line in openings for pattern in _OPENINGS]
    if reply.text.lstrip().startswith("{") and len(reply.text) <= _LONGEST_JSON_ERROR:
        pairs += [(line, pattern) for line in lines for pattern in _JSON_FIELDS]
    return pairs
