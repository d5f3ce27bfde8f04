"""What the user's ssh config says about a host."""

import getpass
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from hilbench_base.errors import BenchError, UsageError
from hilbench_base.processes import ProgramTimeout, run_program

_DEFAULT_PORT = 22
_DEFAULT_KEYS = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"]
_TIMEOUT = 30  # seconds


class HostConfig:
    """The settings for one host, from the values of each keyword as `ssh -G` prints them."""

    def __init__(self, alias: str, values: dict[str, list[str]]) -> None:
        self._alias = alias
        self._values = values
        self.host = values["hostname"][0]
        self.port = int(values["port"][0])
        self.user = values["user"][0]

    def jump_addresses(self) -> list[str]:
        """Those of ProxyJump, in the order in which they are logged in to."""
        if "proxyjump" not in self._values:
            return []
        return self._values["proxyjump"][0].split(",")

    def proxy_command(self) -> str | None:
        if "proxycommand" not in self._values:
            return None
        return self._expand_tokens(self._values["proxycommand"][0])

    def keys(self) -> list[Path]:
        paths = self._values.get("identityfile", [])
        return [Path(self._expand_tokens(path)).expanduser() for path in paths]

    def known_as(self) -> str | None:
        """The host's name in known_hosts, or None if the config turns the check of its key off."""
        accepts_any_key = self._values.get("stricthostkeychecking") == ["false"]
        if accepts_any_key and self._values["userknownhostsfile"] == ["/dev/null"]:
            return None
        if "hostkeyalias" in self._values:
            return self._values["hostkeyalias"][0]
        return self.host if self.port == _DEFAULT_PORT else f"[{self.host}]:{self.port}"

    def _expand_tokens(self, text: str) -> str:
        tokens = {
            "%%": "%",
            "%h": self.host,
            "%p": str(self.port),
            "%r": self.user,
            "%n": self._alias,
            "%d": str(Path.home()),
        }
        return re.sub("%.", lambda token: tokens.get(token[0], token[0]), text)


def read_host_config(
    alias: str, options: Sequence[str], *, port: int | None, user: str | None
) -> HostConfig:
    """Asks ssh itself, given its `options`, since nothing else gets Include and Match right.

    Where ssh is not installed there is no config to honour, and `port` and `user` are all there is.
    """
    if not shutil.which("ssh"):
        defaults = {
            "hostname": [alias],
            "port": [str(port or _DEFAULT_PORT)],
            "user": [user or getpass.getuser()],
            "identityfile": _DEFAULT_KEYS,
        }
        return HostConfig(alias, defaults)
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
        values.setdefault(keyword, []).append(value)
    return HostConfig(alias, values)
