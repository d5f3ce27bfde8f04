"""A host to log in to, as both clients need it, and the errors that both give about it."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from hilbench._transports.ssh.address import PASSWORD_VARIABLE
from hilbench_base.errors import BenchError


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
    ssh_options: list[str]  # that give the lab file's settings to the system's client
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

    def changed_key_error(self) -> BenchError:
        forget = ["ssh-keygen", "-R", self.known_as or self.host, "-f", str(known_hosts())]
        return BenchError(
            f"the host key of {self} has changed; "
            f"if the board was reflashed, accept it with: {shlex.join(forget)}"
        )

    def old_algorithms_error(self) -> BenchError:
        return BenchError(
            f"cannot talk to {self}: it offers only old algorithms; "
            "set `legacy: true` under its ssh settings in the lab file"
        )

    def refused_login_error(self, *hints: str) -> BenchError:
        advice = (
            "check the user, and give a key or a password "
            f"(password_env in the lab file, or ${PASSWORD_VARIABLE})"
        )
        return BenchError("; ".join([f"{self} refused the login of {self.user}", advice, *hints]))
