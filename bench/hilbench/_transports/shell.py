"""A POSIX shell at the far end of a stream."""

import re
import secrets
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pexpect
from pexpect.spawnbase import SpawnBase

from hilbench._probe.link import LinkError, LinkSettings, Stream

# On a terminal, commands go to this loop and not to the prompt, which edits, cuts, expands and remembers lines.
# It runs a line only if that has its stated length and is the same as the one before.
LOOP = """ sh -c 'while read -r n l;do [ "$n$l" = "${#l}$p" ]&&eval "$l";p=$l;done'"""
_WINDOW = 8192

if TYPE_CHECKING:
    _Spawn = SpawnBase[bytes]
else:
    _Spawn = SpawnBase


class _Reader(_Spawn):
    def __init__(self, stream: Stream) -> None:
        super().__init__(maxread=1 << 16, searchwindowsize=(1 << 16) + _WINDOW)
        self.delayafterread = None
        self._stream = stream

    def read_nonblocking(self, size: int = 1, timeout: float | None = None) -> Any:
        self._stream.settimeout(max(timeout or 0, 0.001))
        try:
            data = self._stream.recv(size)
        except TimeoutError:
            raise pexpect.TIMEOUT("") from None
        except OSError as error:
            raise LinkError(f"the link broke: {error.strerror or error}") from None
        if not data:
            raise LinkError("the link closed")
        return data

    def __str__(self) -> str:  # pexpect puts it in every exception
        return "a shell"


class Shell:
    """On a terminal a command may run more than once, and must be written so that this does no harm."""

    def __init__(self, stream: Stream, terms: LinkSettings) -> None:
        self.stream, self.terms = stream, terms
        self._reader = _Reader(stream)
        self._number = 1000 + secrets.randbelow(8000)

    @property
    def patience(self) -> float:
        """How long an answer may take before the question is repeated."""
        return 2 * self.terms.resend if self.terms.resend else self.terms.deadline

    def write(self, data: bytes) -> None:
        self.stream.settimeout(self.terms.deadline)
        try:
            self.stream.sendall(data)
        except OSError as error:
            raise LinkError(f"the link broke: {error.strerror or error}") from None

    def expect(
        self, patterns: Sequence[re.Pattern[bytes]], seconds: float
    ) -> re.Match[bytes] | None:
        self._reader.expect_list([*patterns, pexpect.TIMEOUT], timeout=seconds)
        match = self._reader.match
        return match if isinstance(match, re.Match) else None

    def type(self, command: str) -> None:
        line = f"{len(command)} {command}\n" * 2 if self.terms.through_terminal else f"{command}\n"
        self.write(line.encode())

    def leave_loop(self) -> None:
        """Works where Ctrl-C does not, on a console with no job control."""
        if self.terms.through_terminal:
            self.type("break")

    def ask(self, command: str, seconds: float | None = None) -> str:
        """What the command leaves in the variable `r`. An echo cannot pass for the answer, nor can a damaged one."""
        self._number += 1
        answer = re.compile(rb"<%d\|([^|\r\n]*)\|\1>" % self._number)
        seconds = seconds or self.terms.deadline
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.type(f'r=;{command};echo "<$(({self._number}))|$r|$r>"')
            if found := self.expect(
                [answer], min(left, self.patience) if self.terms.resend else left
            ):
                return found[1].decode(errors="replace")
        raise LinkError(f"the shell did not answer within {seconds:.0f} s")
