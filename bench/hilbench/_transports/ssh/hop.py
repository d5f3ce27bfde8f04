"""A host to log in to, as both clients need it, and the errors that both give about it."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from hilbench._probe.link import LinkError
from hilbench._transports.ssh.address import PASSWORD_VARIABLE
from hilbench._transports.ssh.config import HostConfig
from hilbench._transports.ssh.keywords import ALGORITHMS, LOGIN_METHODS, set_by
from hilbench_base.errors import BenchError

_QUOTED_LINES = 3
_LONGEST_QUOTE = 300  # characters


def known_hosts() -> Path:
    """The bench's own file of host keys. Boards are reflashed too often to go in the user's."""
    path = platformdirs.user_state_path("hilbench", ensure_exists=True) / "known_hosts"
    path.touch()
    return path


@dataclass(frozen=True)
class Hop:
    """A board or a jump host, with the lab file and the user's ssh config both applied."""

    alias: str  # the host as the lab file names it
    host: str
    port: int
    user: str
    password: str | None = field(repr=False)
    lab_key: Path | None  # the one that the lab file names
    other_keys: list[Path]  # from the ssh config; they may not exist
    known_as: str | None  # in known_hosts; None if its key is not checked
    jump: "Hop | None"
    proxy_command: str | None
    config: HostConfig = field(repr=False)
    may_share: bool  # whether the user's shared connection to that name leads to this host
    ssh_options: list[str]  # that give the lab file's config, port and user to the system's client
    legacy: bool
    uses_system_client: bool

    def __str__(self) -> str:
        return f"{self.host} port {self.port}"

    @property
    def address(self) -> str:
        """It includes the way there, since boards behind different jump hosts may share one."""
        if self.jump:
            return f"{self.host}:{self.port} {self.jump.address}"
        return f"{self.host}:{self.port} {self.proxy_command or ''}"

    @property
    def chain(self) -> "list[Hop]":
        """This hop, then its jump host, and so on back to the first that is logged in to."""
        return [self, *self.jump.chain] if self.jump else [self]

    @property
    def master(self) -> Path | None:
        """The socket of the user's shared connection to it, while there is one."""
        return self.config.live_master() if self.may_share else None

    def key_files(self) -> list[Path]:
        """Those that exist."""
        return [path for path in (self.lab_key, *self.other_keys) if path and path.is_file()]

    def quote(self, text: str) -> str:
        """The last lines of what a server said, safe to show; or "" if it said nothing."""
        for hop in self.chain:
            if hop.password:
                text = text.replace(hop.password, "***")
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        last = " / ".join(lines[-_QUOTED_LINES:])
        if len(last) > _LONGEST_QUOTE:
            last = "..." + last[-_LONGEST_QUOTE:]
        return repr(last) if last else ""

    def lost_error(self, cause: str, heard: str = "") -> LinkError:
        return LinkError("; ".join([f"cannot log in to {self}: {cause}", *self._said(heard)]))

    def changed_key_error(self, file: str | None = None) -> BenchError:
        """`file` has the old key, if the bench's own does not."""
        forget = ["ssh-keygen", "-R", self.known_as or self.host, "-f", file or str(known_hosts())]
        return BenchError(
            f"the host key of {self} has changed; "
            f"if the board was reflashed, accept it with: {shlex.join(forget)}"
        )

    def algorithms_error(self, detail: str) -> BenchError:
        parts = [f"cannot talk to {self}: {self.quote(detail)}"]
        if names := set_by(self.config, ALGORITHMS):
            parts.append(f"check {names} in your ssh config")
        if not self.legacy:
            parts.append("if it is old, set `legacy: true` under its ssh settings in the lab file")
        return BenchError("; ".join(parts))

    def refused_login_error(self, heard: str, *hints: str) -> BenchError:
        parts = [
            f"{self} refused the login of {self.user}",
            *self._said(heard),
            "check the user, and give a key or a password "
            f"(password_env in the lab file, or ${PASSWORD_VARIABLE})",
            *hints,
        ]
        if names := set_by(self.config, LOGIN_METHODS):
            parts.append(f"your ssh config sets {names}")
        return BenchError("; ".join(parts))

    def unanswered_error(self, prompt: str) -> BenchError:
        return BenchError(
            f"{self} asks {self.user} for more than the password: {self.quote(prompt)}; "
            "see to that in a terminal. If it always asks, use a key, or keep a connection open "
            "with ControlMaster"
        )

    @staticmethod
    def unusable_key_hint(path: Path) -> str:
        return f"{path} is no private key, or needs a passphrase (add it to ssh-agent)"

    def _said(self, heard: str) -> list[str]:
        said = self.quote(heard)
        return [f"it said: {said}"] if said else []
