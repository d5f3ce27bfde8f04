"""One start of a program that is not yet understood, and what it did."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

from hilbench._probe.script import Tracing
from hilbench._probe.survey import Checkpoint, Listener
from hilbench._probe.trace import Trace
from hilbench._subject.conversation import Conversation
from hilbench._subject.testbed import Testbed
from hilbench._tools.init.sockets import GREETINGS

_SECOND = 1_000_000_000
_OPENING_PATIENCE = 5 * _SECOND  # for which it may sleep before it listens or reads
_REPLY_PATIENCE = 2 * _SECOND  # and before it replies
_QUIET = 1  # seconds of stillness, after which a program is taken to be waiting
_GRACE = 2  # seconds that it is given to end
_KEPT_OUTPUT = 256 << 10
# What tells the bench how to ask it, which is what the look is to find out.
_UNKNOWN: dict[str, object] = {
    "socket": None,
    "via": None,
    "framing": "line",
    "reply_end": None,
    "reply_size": None,
    "outputs": [],
}


class Printed(NamedTuple):
    """A program's output over some stretch of time."""

    stdout: str = ""
    stderr: str = ""


@dataclass(frozen=True)
class Look:
    """What a program did when it was started, greeted on its sockets, asked, and told to end."""

    waits: bool = False  # it came to rest, and had not ended
    listeners: tuple[Listener, ...] = ()
    at_start: Printed = Printed()  # noqa: RUF009
    in_reply: Printed = Printed()  # noqa: RUF009
    at_end: Printed = Printed()  # noqa: RUF009
    ended_with_reply: bool = False
    reply_time: float | None = None  # seconds until it was at rest again, so an upper bound


def take_look(
    testbed: Testbed,
    request: str | None = None,
    *,
    greet: bool = False,
    pty: bool = False,
    must_listen: bool = False,
    like: Look | None = None,
) -> Look:
    """`request` is written to its standard input, unless it turns out to be a server.

    One that `must_listen` may sleep for the whole timeout first. `like` is an earlier look, which
    shows how much it prints before it waits.
    """
    settings = testbed.settings.model_copy(update=_UNKNOWN | {"pty": pty or testbed.settings.pty})
    testbed.deploy()
    unknowing = dataclasses.replace(testbed, settings=settings)
    conversation = Conversation(unknowing, [], Tracing.OFF, _KEPT_OUTPUT)
    script = conversation.script
    conversation.launch()
    if settings.announces_itself:
        script.await_ready()
    patience = round(settings.timeout * _SECOND) if must_listen else _OPENING_PATIENCE
    enough_output = len("".join(like.at_start).encode()) if like and not like.listeners else 0
    script.add("await-opening", patience, enough_output)
    script.linger(_QUIET, settings.timeout)
    script.add("checkpoint", "at rest")
    script.add("survey-sockets", _REPLY_PATIENCE, *(GREETINGS if greet else ()))
    script.add("checkpoint", "greeted")
    if request is not None:
        script.add("offer-input", _REPLY_PATIENCE, testbed.settings.route.frame(request))
    script.add("checkpoint", "asked")
    script.stop(_GRACE, _GRACE)
    script.add("remove-sockets")
    trace = testbed.run(script, "look", lambda _: testbed.progress("watching what it does"))
    return _read(trace)


def _read(trace: Trace) -> Look:
    points = trace.survey.checkpoints
    if "asked" not in points:  # it never became ready, which the trial will put into words
        return Look()
    start = Checkpoint(0, True, 0, 0)
    end = Checkpoint(0, False, trace.stdout.total, trace.stderr.total)
    at_rest, greeted, asked = points["at rest"], points["greeted"], points["asked"]
    in_reply = _printed(trace, greeted, asked)
    return Look(
        waits=at_rest.is_running,
        listeners=tuple(trace.survey.listeners),
        at_start=_printed(trace, start, at_rest),
        in_reply=in_reply,
        at_end=_printed(trace, asked, end),
        ended_with_reply=greeted.is_running and not asked.is_running,
        reply_time=(asked.time - greeted.time) / _SECOND if in_reply.stdout else None,
    )


def _printed(trace: Trace, first: Checkpoint, last: Checkpoint) -> Printed:
    """Of a long output, only the start and the end were kept."""
    texts = []
    for name in Printed._fields:
        output, start, end = getattr(trace, name), getattr(first, name), getattr(last, name)
        tail_start = output.total - len(output.tail)
        tail = output.tail[max(start - tail_start, 0) : max(end - tail_start, 0)]
        texts.append((output.head[start:end] + tail).decode(errors="replace"))
    return Printed(*texts)
