"""A POSIX shell at the far end of a stream."""

import re
import secrets
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pexpect
from pexpect.spawnbase import SpawnBase

from hilbench._probe.link import LinkError, LinkSettings, Stream

# On a terminal, commands go to this loop and not to the prompt, which edits, cuts, expands and
# remembers lines. Each is typed twice, as "LENGTH COMMAND". The loop runs a command ($l) only if it
# has its stated length ($n) and is the same as the one before ($p), so a damaged one never runs.
LOOP = """ sh -c 'while read -r n l;do [ "$n$l" = "${#l}$p" ]&&eval "$l";p=$l;done'"""

_READ_SIZE = 1 << 16  # bytes
_LONGEST_MATCH = 8192  # bytes
_SHORTEST_TIMEOUT = 0.001  # seconds; 0 would make a socket non-blocking

if TYPE_CHECKING:
    _Spawn = SpawnBase[bytes]
else:
    _Spawn = SpawnBase


def _broken_link(error: OSError) -> LinkError:
    return LinkError(f"the link broke: {error.strerror or error}")


class _StreamReader(_Spawn):
    """Lets pexpect match patterns in what comes from a Stream."""

    def __init__(self, stream: Stream) -> None:
        super().__init__(maxread=_READ_SIZE, searchwindowsize=_READ_SIZE + _LONGEST_MATCH)
        self.delayafterread = None
        self._stream = stream

    def read_nonblocking(self, size: int = 1, timeout: float | None = None) -> Any:
        self._stream.settimeout(max(timeout or 0, _SHORTEST_TIMEOUT))
        try:
            data = self._stream.recv(size)
        except TimeoutError:
            raise pexpect.TIMEOUT("") from None
        except OSError as error:
            raise _broken_link(error) from None
        if not data:
            raise LinkError("the link closed")
        return data

    def __str__(self) -> str:  # pexpect puts it in every exception
        return "a shell"


class Shell:
    """Runs commands in a shell, and reads their answers.

    On a terminal a command may run more than once, and must be written so that this does no harm.
    """

    def __init__(self, stream: Stream, settings: LinkSettings) -> None:
        self.stream = stream
        self.settings = settings
        self._reader = _StreamReader(stream)
        # Random, so that an answer to an earlier run is not taken for ours.
        self._question_number = 1000 + secrets.randbelow(8000)

    @property
    def answer_timeout(self) -> float:
        """The seconds that an answer may take before the question is repeated."""
        return 2 * self.settings.resend if self.settings.resend else self.settings.deadline

    def write(self, data: bytes) -> None:
        self.stream.settimeout(self.settings.deadline)
        try:
            self.stream.sendall(data)
        except OSError as error:
            raise _broken_link(error) from None

    def expect(
        self, patterns: Sequence[re.Pattern[bytes]], timeout: float
    ) -> re.Match[bytes] | None:
        """The first match of any of the patterns, or None after `timeout` seconds."""
        self._reader.expect_list([*patterns, pexpect.TIMEOUT], timeout=timeout)
        match = self._reader.match
        return match if isinstance(match, re.Match) else None

    def unmatched_lines(self) -> list[str]:
        """What had come, and matched nothing, when the last `expect` gave up."""
        text = (self._reader.before or b"")[-_LONGEST_MATCH:].decode(errors="replace")
        return [line.strip() for line in text.splitlines() if line.strip()]

    def send_command(self, command: str) -> None:
        if self.settings.through_terminal:
            line = f"{len(command)} {command}\n"
            self.write((line + line).encode())
        else:
            self.write(f"{command}\n".encode())

    def leave_loop(self) -> None:
        """Returns to the prompt. Unlike Ctrl-C, it works on a console with no job control."""
        if self.settings.through_terminal:
            self.send_command("break")

    def ask(self, command: str, timeout: float | None = None) -> str:
        """What the command leaves in the variable `r`.

        The answer is `<NUMBER|VALUE|VALUE>`. An echo cannot pass for it, since the number is typed
        as `$((NUMBER))`. Nor can a damaged answer, since the value must come twice.
        """
        self._question_number += 1
        question = f'r=;{command};echo "<$(({self._question_number}))|$r|$r>"'
        answer_pattern = re.compile(rb"<%d\|([^|\r\n]*)\|\1>" % self._question_number)
        timeout = timeout or self.settings.deadline
        deadline = time.monotonic() + timeout
        while (remaining := deadline - time.monotonic()) > 0:
            self.send_command(question)
            wait = min(remaining, self.answer_timeout) if self.settings.is_lossy else remaining
            if answer := self.expect([answer_pattern], wait):
                return answer[1].decode(errors="replace")
        raise LinkError(f"the shell did not answer within {timeout:.0f} s")
