"""What the user's ssh config says about a host."""

import getpass
import hashlib
import logging
import os
import re
import shutil
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from hilbench_base.errors import BenchError, UsageError
from hilbench_base.processes import ProgramTimeout, run_program

_log = logging.getLogger("hilbench")

_DEFAULT_PORT = 22
_DEFAULT_KEYS = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"]
_TIMEOUT = 30  # seconds

_Values = Mapping[str, list[str]]


class HostConfig:
    """The settings for one host, from the values of each keyword as `ssh -G` prints them.

    Attributes:
        changed: The keywords, in lower case, to which the config gives other values than ssh would.
    """

    def __init__(self, alias: str, values: _Values, defaults: _Values) -> None:
        self._alias = alias
        self._values = values
        self.changed = [keyword for keyword in values if values[keyword] != defaults.get(keyword)]
        self.host = values["hostname"][0]
        self.port = int(values["port"][0])
        self.user = values["user"][0]

    def sets(self, keyword: str) -> bool:
        return keyword.lower() in self.changed

    def values(self, keyword: str) -> list[str]:
        return self._values.get(keyword.lower(), [])

    def value(self, keyword: str) -> str:
        """Empty if it has none."""
        return next(iter(self.values(keyword)), "")

    @property
    def is_of_recent_ssh(self) -> bool:
        """OpenSSH 8.5 brought this keyword, and the prompts by which askpass.py goes."""
        return bool(self.values("PubkeyAcceptedAlgorithms"))

    def jump_addresses(self) -> list[str]:
        """Those of ProxyJump, in the order in which they are logged in to."""
        jumps = self._expand_tokens(self.value("ProxyJump"))
        # ssh puts brackets around an IPv4 address too, where no URL may have them.
        jumps = re.sub(r"\[([^\]:]*)\]", r"\1", jumps)
        return jumps.split(",") if jumps else []

    def proxy_command(self) -> str | None:
        return self._expand_tokens(self.value("ProxyCommand")) or None

    def keys(self) -> list[Path]:
        def expand(path: str) -> str:
            return os.path.expanduser(os.path.expandvars(self._expand_tokens(path)))  # noqa: PTH111

        return [Path(expand(path)) for path in self.values("IdentityFile")]

    def known_as(self) -> str | None:
        """The host's name in known_hosts, or None if the config turns the check of its key off."""
        accepts_any_key = self.value("StrictHostKeyChecking") == "false"
        if accepts_any_key and self.value("UserKnownHostsFile") == os.devnull:
            return None
        if alias := self.value("HostKeyAlias"):
            return alias
        return self.host if self.port == _DEFAULT_PORT else f"[{self.host}]:{self.port}"

    @property
    def learns_host_keys(self) -> bool:
        return self.value("StrictHostKeyChecking") != "true"

    @property
    def uses_own_known_hosts(self) -> bool:
        """Whether it asks for the user's files of host keys, in place of the bench's."""
        return self.sets("UserKnownHostsFile") or not self.learns_host_keys

    def live_master(self) -> Path | None:
        """The socket at ControlPath, if a shared connection has made it."""
        path = Path(self.value("ControlPath"))
        return path if path.is_socket() else None

    def _expand_tokens(self, text: str) -> str:
        local_host = socket.gethostname()
        connection = f"{local_host}{self.host}{self.port}{self.user}"
        tokens = {
            "%%": "%",
            "%C": hashlib.sha1(connection.encode(), usedforsecurity=False).hexdigest(),
            "%d": str(Path.home()),
            "%h": self.host,
            "%i": str(os.getuid()),
            "%k": self.value("HostKeyAlias") or self._alias,
            "%L": local_host.partition(".")[0],
            "%l": local_host,
            "%n": self._alias,
            "%p": str(self.port),
            "%r": self.user,
            "%u": getpass.getuser(),
        }
        return re.sub("%.", lambda token: tokens.get(token[0], token[0]), text)


def read_host_config(
    alias: str, file: Path | None, *, port: int | None, user: str | None, key: Path | None
) -> HostConfig:
    """Asks ssh itself, since nothing else gets Include and Match right.

    `file` is a config in place of the user's. `port`, `user` and `key` override the config.
    """
    is_empty = file == Path(os.devnull)
    if not shutil.which("ssh"):
        file = file or Path.home() / ".ssh/config"
        if not is_empty and file.exists():
            _log.info("%s is not read without ssh; run: sudo apt-get install openssh-client", file)
        defaults = {
            "hostname": [alias],
            "port": [str(port or _DEFAULT_PORT)],
            "user": [user or getpass.getuser()],
            "identityfile": _DEFAULT_KEYS,
        }
        return HostConfig(alias, defaults, defaults)
    overrides = as_options({"-p": port, "-l": user, "-i": key})
    values = _ask_ssh(alias, [*as_options({"-F": file}), *overrides])
    defaults = values if is_empty else _ask_ssh(alias, ["-F", os.devnull, *overrides])
    return HostConfig(alias, values, defaults)


def as_options(values: Mapping[str, object]) -> list[str]:
    """Those that are given, for a command line."""
    return [word for option, value in values.items() if value for word in (option, str(value))]


def _ask_ssh(alias: str, options: Sequence[str]) -> dict[str, list[str]]:
    try:
        result = run_program(["ssh", "-G", "-T", *options, "--", alias], _TIMEOUT, name="ssh -G")
    except ProgramTimeout as timeout:
        raise BenchError(f"{timeout}; look at `Match exec` in your ssh config") from None
    if result.exit_code:
        first_line = result.stderr.strip().partition("\n")[0].rstrip("\r")
        raise UsageError(f"ssh cannot read its config: {first_line}")
    values: dict[str, list[str]] = {}
    for line in result.stdout.splitlines():
        keyword, _, value = line.partition(" ")
        values.setdefault(keyword.lower(), []).append(value)
    return values
