"""SSH as the way in: its settings, and what the user's ssh config makes of them."""

import contextlib
import getpass
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

import platformdirs
from pydantic import AfterValidator, Field, model_validator

from hilbench._transports.base import Transport, Wiring
from hilbench._transports.password import WithPassword
from hilbench_base.config import FilePath, NestedError, any_case
from hilbench_base.errors import BenchError, UsageError

_MOST_JUMPS = 8
NEEDS_LEGACY = (
    "it offers only old algorithms; set `legacy: true` under its ssh settings in the lab file"
)
CHECK_LOGIN = "check the user, and give a key or a password (password_env in the lab file, or $HILBENCH_SSH_PASSWORD)"


def _plain(text: str) -> str:
    """Nothing that ssh would take for an option, or a shell for more than a word."""
    if not re.fullmatch(r"[\w:][\w.:%@-]*", text):
        raise ValueError("is not a valid name")
    return text


Name = Annotated[str, AfterValidator(_plain)]


def parse_address(text: str) -> dict[str, Any]:
    """[ssh://][USER@]HOST[:PORT]. No message repeats it, since it may hold a password."""
    address = re.sub("^ssh://", "", text.strip(), flags=re.IGNORECASE).rstrip("/")
    if ":" in address.rpartition("@")[0]:
        raise ValueError(
            "an address must not hold a password; put that in $HILBENCH_SSH_PASSWORD, or use password_env"
        )
    try:
        url = urlsplit(f"//{address}")
        if url.netloc != address or url.port == 0:
            raise ValueError
        host = re.sub(r"^.*@|:\d*$", "", address).strip(
            "[]"
        )  # `hostname` would lose an alias's capitals
        parts = {
            "host": _plain(host),
            "port": url.port,
            "user": url.username and _plain(unquote(url.username)),
        }
    except ValueError:
        raise ValueError(
            "an address must have the form ssh://USER@HOST:PORT, where user and port are optional"
        ) from None
    return {key: value for key, value in parts.items() if value}


def known_hosts() -> Path:
    """The bench's own. Boards are reflashed too often to belong in the user's."""
    path = platformdirs.user_state_path("hilbench", ensure_exists=True) / "known_hosts"
    path.touch()
    return path


@dataclass(frozen=True)
class Hop:
    """A host to log in to, as ssh would understand it."""

    alias: str
    host: str
    port: int
    user: str
    keys: list[Path]
    known_as: str | None  # in known_hosts; None if its key is not checked
    via: "Hop | None"
    proxy_command: str | None
    settings: "Ssh"
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.host} port {self.port}"

    def key_changed(self) -> BenchError:
        forget = shlex.join(
            ["ssh-keygen", "-R", self.known_as or self.host, "-f", str(known_hosts())]
        )
        return BenchError(
            f"the host key of {self} has changed; if the board was reflashed, accept it with: {forget}"
        )


class Ssh(WithPassword):
    host: Name
    port: int | None = Field(default=None, ge=1, le=65535)
    user: Name | None = None
    key: FilePath | None = None
    jump: "Ssh | None" = None
    config: FilePath | None = None
    client: Annotated[Literal["paramiko", "system"] | None, any_case] = None
    legacy: bool = False
    host_key: Annotated[Literal["learn", "any"], any_case] = "learn"

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        return parse_address(data) if isinstance(data, str) else data

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.legacy and self.client == "paramiko":
            raise NestedError(("client",), "paramiko has no legacy algorithms; remove this line")
        return self

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        yield Wiring(transport_to(self.resolve()))

    def options(self) -> list[str]:
        given = {"-F": self.config, "-p": self.port, "-l": self.user, "-i": self.key}
        return [word for option, value in given.items() if value for word in (option, str(value))]

    def resolve(self, depth: int = 0) -> Hop:
        if depth > _MOST_JUMPS:
            raise UsageError(
                f"the way to {self.host} has more than {_MOST_JUMPS} jump hosts; is there a loop?"
            )
        if self.key and not self.key.is_file():
            raise UsageError(f"{self.key}: no such key file")
        found = self._from_config()
        host, port, user = found["hostname"][0], int(found["port"][0]), found["user"][0]
        jump = self.jump
        if not jump and "proxyjump" in found:
            for address in found["proxyjump"][0].split(","):
                jump = Ssh.model_validate(
                    parse_address(address) | {"jump": jump, "config": self.config}
                )
        if jump and self.config and not jump.config:
            jump = jump.model_copy(update={"config": self.config})
        tokens = {
            "%": "%",
            "h": host,
            "p": str(port),
            "r": user,
            "n": self.host,
            "d": str(Path.home()),
        }

        def expanded(name: str) -> list[str]:
            return [
                re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)
                for text in found.get(name, [])
            ]

        known_as = found.get("hostkeyalias", [host if port == 22 else f"[{host}]:{port}"])[0]
        unchecked = found.get("stricthostkeychecking") == ["false"] and found[
            "userknownhostsfile"
        ] == ["/dev/null"]
        keys = [
            *filter(None, [self.key]),
            *(Path(path).expanduser() for path in expanded("identityfile")),
        ]
        return Hop(
            alias=self.host,
            host=host,
            port=port,
            user=user,
            keys=list(dict.fromkeys(keys)),
            known_as=None if unchecked or self.host_key == "any" else known_as,
            via=jump.resolve(depth + 1) if jump else None,
            proxy_command=next(iter(expanded("proxycommand")), None),
            settings=self,
            password=self.read_password(),
        )

    def _from_config(self) -> dict[str, list[str]]:
        """Only ssh itself gets Include and Match right. Where it is not installed, there is no config to honour."""
        if not shutil.which("ssh"):
            usual = [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")]
            user = self.user or getpass.getuser()
            return {
                "hostname": [self.host],
                "port": [str(self.port or 22)],
                "user": [user],
                "identityfile": usual,
            }
        command = ["ssh", "-G", "-T", *self.options(), "--", self.host]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=30
            )
        except subprocess.TimeoutExpired:
            raise BenchError(
                "ssh -G did not finish within 30 s; look at `Match exec` in your ssh config"
            ) from None
        if done.returncode:
            raise UsageError(
                f"ssh cannot read its config: {done.stderr.strip().partition(chr(10))[0]}"
            )
        found: dict[str, list[str]] = {}
        for line in done.stdout.splitlines():
            name, _, value = line.partition(" ")
            found.setdefault(name, []).append(value)
        return found


def transport_to(hop: Hop) -> Transport:
    if hop.settings.legacy or hop.settings.client == "system":
        from hilbench._transports.ssh_system import SystemSsh

        return SystemSsh(hop)
    from hilbench._transports.ssh_paramiko import Paramiko

    return Paramiko(hop)


def address_of(hop: Hop) -> str:
    return f"{hop.host}:{hop.port} {address_of(hop.via) if hop.via else hop.proxy_command or ''}"
