"""SSH through the system's client, which has the old algorithms and every ssh config option."""

import contextlib
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hilbench._probe.link import RELIABLE, LinkError
from hilbench._transports.base import Attempt, Transport
from hilbench._transports.shell import Shell
from hilbench._transports.ssh.hop import Hop, known_hosts
from hilbench._transports.streams import piped
from hilbench_base.cache import cached, content_key
from hilbench_base.errors import BenchError
from hilbench_base.processes import find_program
from hilbench_base.text import quote

_FIXED_SETTINGS = [
    "ControlPath=none",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ForwardAgent=no",
    "ForwardX11=no",
    "GlobalKnownHostsFile=/dev/null",
    "StrictHostKeyChecking=accept-new",
    "HashKnownHosts=no",
    "CheckHostIP=no",
    "UpdateHostKeys=no",
    "NumberOfPasswordPrompts=1",
    "LogLevel=INFO",
]
_LEGACY_SETTINGS = [
    "KexAlgorithms=+diffie-hellman-group14-sha1,diffie-hellman-group1-sha1",
    "HostKeyAlgorithms=+ssh-rsa",
    "PubkeyAcceptedKeyTypes=+ssh-rsa",
    "Ciphers=+aes128-cbc,3des-cbc",
]
# Passwords stay in the environment. $HILBENCH_ASK tells each hop's client which variable has its
# own, and this program prints that variable.
_ASKPASS = '#!/bin/sh\nprintf "%s\\n" "$(printenv "$HILBENCH_ASK")"\n'
_STDERR_TAIL = 8192  # bytes


class SystemSshTransport(Transport):
    """Runs `sh` through the `ssh` command."""

    kind = "ssh (system)"

    def __init__(self, hop: Hop) -> None:
        self.address = hop.address
        self._hop = hop

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        environment = _environment(self._hop)
        command = [*_ssh_command(self._hop), "sh 2>&1"]
        with (
            tempfile.TemporaryFile() as stderr,
            piped(command, stderr=stderr, env=environment) as stream,
        ):
            shell = Shell(stream, RELIABLE)
            try:
                shell.ask("true", attempt.timeout)
            except LinkError as error:
                raise self._explain(_tail(stderr), error, attempt) from None
            yield shell

    def _explain(self, stderr: str, error: LinkError, attempt: Attempt) -> BenchError:
        """The error to give for a login that failed, from what the client printed."""
        board = self._hop
        if "HOST IDENTIFICATION HAS CHANGED" in stderr:
            named = (hop for hop in board.chain if f"key for {hop.known_as} has" in stderr)
            return next(named, board).changed_key_error()
        if offer := re.search("Unable to negotiate.*?: (.*)", stderr):
            if board.legacy:
                return BenchError(f"cannot talk to {board}: {offer[1]}")
            return board.old_algorithms_error()
        if re.search(r"Permission denied \(|Too many authentication failures", stderr):
            named = (hop for hop in board.chain if f"{hop.user}@{hop.host}: Permission" in stderr)
            return next(named, board).refused_login_error()
        last_line = stderr.strip().rpartition("\n")[2].strip()
        message = f"cannot log in to {board}: {quote(last_line) if last_line else error}"
        if "Could not resolve hostname" in last_line and not attempt.was_reached:
            return BenchError(message)
        return LinkError(message)


def _tail(file: IO[bytes]) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - _STDERR_TAIL, 0))
    return file.read().decode(errors="replace")


def _askpass_program() -> Path:
    def write(folder: Path) -> None:
        (folder / "askpass").write_text(_ASKPASS)
        (folder / "askpass").chmod(0o755)

    return cached("programs", content_key(_ASKPASS), write) / "askpass"


def _password_variable(hop: Hop) -> str:
    return f"HILBENCH_PASSWORD_{len(hop.chain)}"


def _environment(board: Hop) -> dict[str, str]:
    askpass = {"SSH_ASKPASS": str(_askpass_program()), "SSH_ASKPASS_REQUIRE": "force"}
    passwords = {_password_variable(hop): hop.password or "" for hop in board.chain}
    return {**os.environ, **askpass, **passwords}


def _ssh_command(hop: Hop, *options: str) -> list[str]:
    return [
        "env",
        f"HILBENCH_ASK={_password_variable(hop)}",
        find_program("ssh", "openssh-client"),
        "-T",
        *(f"-o{setting}" for setting in _client_settings(hop)),
        *hop.ssh_options,
        *options,
        "--",
        hop.alias,
    ]


def _client_settings(hop: Hop) -> list[str]:
    hosts_file = _escape_tokens(str(known_hosts())) if hop.known_as else os.devnull
    batch_mode = "yes" if hop.password is None else "no"
    settings = [*_FIXED_SETTINGS, f'UserKnownHostsFile="{hosts_file}"', f"BatchMode={batch_mode}"]
    if hop.legacy:
        settings += _LEGACY_SETTINGS
    proxy_command = hop.proxy_command
    if hop.jump:  # ProxyJump would pass none of these settings on
        proxy_command = shlex.join(_ssh_command(hop.jump, "-W", f"[{hop.host}]:{hop.port}"))
    if proxy_command:
        settings.append(f"ProxyCommand={_escape_tokens(proxy_command)}")
    return settings


def _escape_tokens(text: str) -> str:
    return text.replace("%", "%%")
