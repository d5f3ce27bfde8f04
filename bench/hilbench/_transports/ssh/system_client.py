"""SSH through the system's client, which is the faster one and has every ssh config option."""

import contextlib
import logging
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hilbench._transports.base import Attempt, Transport
from hilbench._transports.shell import Shell
from hilbench._transports.ssh import askpass
from hilbench._transports.ssh.hop import Hop
from hilbench._transports.ssh.session import (
    REMOTE_COMMAND,
    NoShell,
    ended_error,
    silent_error,
    start_shell,
    tail_of,
)
from hilbench._transports.ssh.system_command import SshCommand
from hilbench._transports.ssh.system_errors import OUT_OF_TRIES, login_error
from hilbench._transports.streams import piped_process

_log = logging.getLogger("hilbench")
_SSH_FAILED = 255  # its exit code, where any other is the remote command's
_EXIT_TIMEOUT = 5  # seconds, for a client that has closed its output


class _TooManyKeysError(Exception):
    """ssh offers all the agent's keys before a file's, and the server would hear no more."""


class _SharedLoginSilentError(Exception):
    """Nothing came through the user's shared connection."""


class SystemSshTransport(Transport):
    """Runs `sh` through the `ssh` command."""

    kind = "ssh (system)"

    def __init__(self, hop: Hop) -> None:
        self.address = hop.address
        self._hop = hop
        self._spares_agent = False

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        with contextlib.ExitStack() as resources:
            try:
                shell = self._shared_or_own(attempt, resources)
            except _TooManyKeysError:
                self._spares_agent = True
                shell = self._shared_or_own(attempt, resources)
            yield shell

    def _shared_or_own(self, attempt: Attempt, resources: contextlib.ExitStack) -> Shell:
        """A shared connection may have outlived the board's last boot, and then it only hangs."""
        if not any(hop.master for hop in self._hop.chain):
            return self._log_in(attempt, attempt.timeout, resources, shares=False)
        try:
            return self._log_in(attempt, attempt.timeout / 2, resources, shares=True)
        except _SharedLoginSilentError:
            _log.info("%s: no answer through your ControlPath, so it is left out", self._hop.alias)
        return self._log_in(attempt, attempt.timeout / 2, resources, shares=False)

    def _log_in(
        self, attempt: Attempt, timeout: float, resources: contextlib.ExitStack, *, shares: bool
    ) -> Shell:
        """If it gives a shell, the client lasts as long as `resources`."""
        board = self._hop
        with (
            tempfile.TemporaryDirectory(prefix="hilbench-") as folder,
            tempfile.TemporaryFile() as stderr,
            contextlib.ExitStack() as client,
        ):
            command = SshCommand(Path(folder), shares, self._spares_agent)
            words = [*command.words(board), REMOTE_COMMAND]
            stream, process = client.enter_context(
                piped_process(words, stderr=stderr, env=_environment(board))
            )
            try:
                shell = start_shell(stream, timeout)
            except NoShell as failure:
                if not failure.has_ended and shares:
                    raise _SharedLoginSilentError from None
                if not failure.has_ended:
                    raise silent_error(board, tail_of(stderr) + failure.heard, timeout) from None
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_EXIT_TIMEOUT)
                heard = tail_of(stderr) + failure.heard
                raise self._explain(command, process.returncode, heard, attempt) from None
            resources.enter_context(client.pop_all())
            return shell

    def _explain(
        self, command: SshCommand, exit_code: int | None, heard: str, attempt: Attempt
    ) -> Exception:
        if exit_code is not None and 0 <= exit_code < _SSH_FAILED:
            return ended_error(self._hop, heard, exit_code, attempt)
        for hop in reversed(self._hop.chain):  # a hop fails too when the one before it does
            if OUT_OF_TRIES in command.read_log(hop) and hop.lab_key and not self._spares_agent:
                return _TooManyKeysError()
            if error := login_error(command, hop, heard, attempt):
                return error
        return self._hop.lost_error("it closed the connection", heard)


def _environment(board: Hop) -> dict[str, str]:
    environment = askpass.environment(board)
    # ssh runs the command for a jump host in $SHELL, which for a CI account may be nologin.
    if board.jump and not board.chain[-1].proxy_command:
        environment["SHELL"] = "/bin/sh"
    return environment
