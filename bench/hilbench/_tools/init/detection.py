"""Works out how to talk to a program: its socket and protocol, or its prompt or ready line."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hilbench._probe.survey import Listener
from hilbench._subject.routes.base import INPUT
from hilbench._subject.testbed import Testbed
from hilbench._tools.init import sockets
from hilbench._tools.init.first_look import Look, take_look
from hilbench._tools.init.options import InitOptions
from hilbench._tools.init.patterns import (
    PLAINLY_READY,
    Vocabulary,
    looks_like_prompt,
    prompt_pattern,
    ready_pattern,
    unfinished_line,
)
from hilbench_base.errors import UsageError

_log = logging.getLogger("hilbench")
_HTTP_REQUEST = re.compile(r"\s*(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)\s+(/|http://)", re.I)
_SOCKET_ROUTES = ("http", "socket")
_MOST_LISTENERS_SHOWN = 8


@dataclass
class Detection:
    """What was found out. The user's own settings take precedence over these."""

    settings: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # sentences for the user
    default_request: str | None = None  # one that it answered well, for want of the user's
    later_ready: str | None = None  # for a server that may listen before it can answer
    reply_time: float | None = None  # roughly, in seconds


class Detector:
    """Starts the program once, and again only to settle a doubt."""

    def __init__(self, testbed: Testbed, options: InitOptions, requests: Sequence[str]) -> None:
        self._testbed = testbed
        self._options = options
        self._given = options.subject_settings
        self._requests = requests
        self._found = Detection()
        self._needs_pty = False
        self._first: Look | None = None
        self._second: Look | None = None

    def detect(self) -> Detection:
        if self._testbed.settings.has_process_per_request:
            self._note("It is started afresh for each request.")
            return self._found
        _log.info("looking at how it takes requests")
        is_known = "socket" in self._given and bool(self._given.keys() & {"via", "framing"})
        look = self._first = take_look(
            self._testbed,
            self._request_for_stdin(),
            greet=not is_known,
            must_listen=self._must_listen,
        )
        for listener in look.listeners[:_MOST_LISTENERS_SHOWN]:
            self._note(sockets.describe(listener))
        if "socket" in self._given:
            self._use_given_socket(look)
        elif not look.waits:
            self._note("It does not come to wait for requests.")
        elif chosen := self._choose_socket(look):
            self._use_socket(chosen, look)
        else:
            self._use_streams(look)
        return self._found

    def _note(self, sentence: str) -> None:
        self._found.notes.append(sentence)

    @property
    def _wants_http(self) -> bool | None:
        if self._given.get("via", "").lower() == "http" or self._options.headers:
            return True
        if not self._requests:
            return None
        lines = map(self._testbed.settings.format_request, self._requests)
        return any(_HTTP_REQUEST.match(line) for line in lines)

    @property
    def _wants_socket(self) -> bool:
        return "socket" in self._given or self._given.get("via", "").lower() in _SOCKET_ROUTES

    @property
    def _must_listen(self) -> bool:
        return self._wants_socket or bool(self._wants_http)

    def _request_for_stdin(self) -> str | None:
        if not self._requests or self._must_listen or self._testbed.settings.route_name != "stdin":
            return None
        return self._requests[0]

    def _second_look(self) -> Look:
        """What differs from the first changes at each start."""
        if self._second is None:
            self._second = take_look(
                self._testbed, pty=self._needs_pty, must_listen=self._must_listen, like=self._first
            )
        return self._second

    def _vocabulary(self, other_output: str | None = None) -> Vocabulary:
        host = (self._testbed.probe.read("/proc/sys/kernel/hostname") or "").strip()
        options = self._options
        excluded = [host, host.partition(".")[0], *options.args, *options.env.values()]
        return Vocabulary([*excluded, *options.secrets], other_output)

    def _checked_vocabulary(self) -> Vocabulary:
        return self._vocabulary("\n".join(self._second_look().at_start))

    # Sockets

    def _use_given_socket(self, look: Look) -> None:
        for listener in look.listeners:
            if sockets.setting_for(listener) == self._given["socket"] and listener.is_reachable:
                self._use_socket(listener, look)
                return
        if self._wants_http:
            self._found.settings["via"] = "http"

    def _choose_socket(self, look: Look) -> Listener | None:
        """None if its requests go elsewhere, or it has none and no socket that can be named."""
        listener = self._best_of(look.listeners)
        if self._uses_another_route(look, listener):
            return None
        if not listener:
            if self._must_listen:
                self._refuse_unreachable(look)
            return None
        if self._options.mentions(sockets.setting_for(listener)):
            return listener
        again = {sockets.setting_for(each) for each in self._second_look().listeners}
        fixed = self._best_of([one for one in look.listeners if sockets.setting_for(one) in again])
        if fixed and sockets.protocol_of(fixed) == sockets.protocol_of(listener):
            return fixed
        self._report_changing_socket(listener)
        return None

    def _uses_another_route(self, look: Look, listener: Listener | None) -> bool:
        """A program that takes requests on standard input may have a port for its metrics."""
        settings = self._testbed.settings
        if settings.via or settings.route_name != "stdin":
            return True
        if listener and sockets.protocol_of(listener) == "resp":
            return False
        return bool(look.in_reply.stdout) and self._request_for_stdin() is not None

    def _best_of(self, listeners: Sequence[Listener]) -> Listener | None:
        is_named = self._options.mentions
        return sockets.choose(listeners, wants_http=self._wants_http, is_named=is_named)

    def _refuse_unreachable(self, look: Look) -> None:
        """For a program whose requests have nowhere else to go."""
        if look.listeners:
            raise UsageError(
                f"{self._options.binary}: its requests cannot be sent. "
                f"{sockets.describe(look.listeners[0])} Make it listen on 127.0.0.1, or on a path"
            )
        if self._wants_socket:
            problem = "it listens on no socket that can be seen"
            raise UsageError(f"{self._options.binary}: {problem}; name one with --socket")

    def _report_changing_socket(self, listener: Listener) -> None:
        later = self._best_of(self._second_look().listeners)
        then = sockets.name_of(later) if later else "none"
        problem = f"its socket changes at each start ({sockets.name_of(listener)}, then {then})"
        fix = "give it a fixed one, in its arguments or with --env"
        if self._requests or self._wants_socket:
            raise UsageError(f"{self._options.binary}: {problem}; {fix}")
        self._note(f"The suite cannot ask it, since {problem}; {fix}.")

    def _use_socket(self, listener: Listener, look: Look) -> None:
        found = self._found
        found.settings["socket"] = sockets.setting_for(listener)
        if sum(each.is_reachable for each in look.listeners) > 1 and "socket" not in self._given:
            self._note(f"The suite uses {sockets.name_of(listener)}; --socket names another.")
        protocol = sockets.protocol_of(listener)
        # A slow server may not have answered the greeting in time.
        may_be_http = self._wants_http and not any(listener.heard)
        if (protocol == "http" or may_be_http) and "framing" not in self._given:
            found.settings["via"] = "http"
        elif protocol == "resp":
            found.settings["framing"] = "resp"
        else:
            self._use_prompt_on_socket(unfinished_line(sockets.banner_of(listener)))
        if self._testbed.settings.request_format == INPUT:
            found.default_request = sockets.accepted_greeting(listener)
        found.later_ready = ready_pattern(*look.at_start, self._vocabulary())

    def _use_prompt_on_socket(self, prompt: str) -> None:
        pattern = prompt_pattern(prompt, self._vocabulary())
        if pattern and looks_like_prompt(prompt):
            self._found.settings["reply_end"] = pattern
            self._note(f"It prompts there with `{pattern}`.")

    # Standard input and output

    def _use_streams(self, look: Look) -> None:
        look = self._look_past_buffering(look)
        was_asked = self._request_for_stdin() is not None
        answers_at_end = look.at_end.stdout and not any(look.in_reply)
        if was_asked and "via" not in self._given and (look.ended_with_reply or answers_at_end):
            self._found.settings["via"] = "process"
            self._note("It answers once and ends, so it is started afresh for each request.")
            return
        is_unreachable = not any(listener.is_reachable for listener in look.listeners)
        if was_asked and not any(look.in_reply) and is_unreachable:
            self._refuse_unreachable(look)
        self._found.reply_time = look.reply_time
        if self._use_prompt(look) or self._testbed.settings.announces_itself:
            return
        pattern = ready_pattern(*look.at_start, self._vocabulary())
        if pattern and not PLAINLY_READY.fullmatch(pattern):
            pattern = ready_pattern(*look.at_start, self._checked_vocabulary())
        if pattern:
            self._found.settings["ready"] = pattern
            self._note(f"It prints a line that matches `{pattern}`, and then waits.")
        else:
            self._note("It waits, with no line that shows it to be ready.")

    def _look_past_buffering(self, look: Look) -> Look:
        """The C library holds back what a program prints to a pipe, and not to a terminal."""
        request = self._request_for_stdin()
        is_silent = not any(look.at_start) if request is None else not look.in_reply.stdout
        if not is_silent or look.ended_with_reply or "pty" in self._given:
            return look
        on_terminal = take_look(self._testbed, request, pty=True)
        printed = on_terminal.at_start if request is None else on_terminal.in_reply
        if not printed.stdout:
            return look
        self._needs_pty = True
        self._first, self._second = on_terminal, None
        self._found.settings["pty"] = "true"
        self._note("It buffers its output unless that is a terminal, so it is given one.")
        return on_terminal

    def _use_prompt(self, look: Look) -> bool:
        for stream, (at_start, in_reply) in enumerate(
            zip(look.at_start, look.in_reply, strict=True)
        ):
            prompt, next_prompt = unfinished_line(at_start), unfinished_line(in_reply)
            if not looks_like_prompt(prompt) and not (prompt and prompt == next_prompt):
                continue
            again = unfinished_line(self._second_look().at_start[stream])
            pattern = prompt_pattern(prompt, self._vocabulary(again))
            if not pattern:
                continue
            self._found.settings["ready"] = pattern
            self._note(f"It prompts with `{pattern}`.")
            # After a reply with no line end, the prompt does not begin a line.
            for end in (pattern, pattern.removeprefix("^")):
                if not any(look.in_reply) or re.search(end, next_prompt):
                    self._found.settings["reply_end"] = end
                    self._look_for_echo(look)
                    break
            return True
        return False

    def _look_for_echo(self, look: Look) -> None:
        """A reply that is the request and no more may be a right answer."""
        request = self._request_for_stdin()
        lines = look.in_reply.stdout.splitlines()
        if request is None or lines[:1] != [self._testbed.settings.format_request(request)]:
            return
        if look.in_reply.stdout.count("\n") + look.in_reply.stderr.count("\n") > 1:
            self._found.settings["echo"] = "true"
            self._note("It repeats each request before its reply.")
