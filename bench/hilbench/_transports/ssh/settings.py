"""The `ssh` section of a board in the lab file."""

import contextlib
import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hilbench._transports.base import Transport, Wiring
from hilbench._transports.password import SettingsWithPassword
from hilbench._transports.ssh.address import PASSWORD_VARIABLE, check_name, parse_address
from hilbench._transports.ssh.config import HostConfig, read_host_config
from hilbench._transports.ssh.hop import Hop
from hilbench_base.config import FilePath, NestedError, any_case
from hilbench_base.errors import UsageError

_MOST_JUMPS = 8
_Name = Annotated[str, AfterValidator(check_name)]


class Ssh(SettingsWithPassword):
    """An SSH server. What is not given here comes from the user's ssh config."""

    list_order = 10
    url_scheme = "ssh"
    accepts_side_console = True

    host: _Name
    port: int | None = Field(default=None, ge=1, le=65535)
    user: _Name | None = None
    key: FilePath | None = None
    jump: "Ssh | None" = None
    config: FilePath | None = None
    client: Annotated[Literal["paramiko", "system"] | None, any_case] = None
    legacy: bool = False
    host_key: Annotated[Literal["learn", "any"], any_case] = "learn"

    @staticmethod
    def parse_short_form(text: str) -> dict[str, Any]:
        return parse_address(text)

    @classmethod
    def parse_url(cls, url: str) -> dict[str, Any]:
        settings = parse_address(url)
        if PASSWORD_VARIABLE in os.environ:
            settings["password_env"] = PASSWORD_VARIABLE
        return settings

    @model_validator(mode="after")
    def _check_client(self) -> Self:
        if self.legacy and self.client == "paramiko":
            raise NestedError(("client",), "paramiko has no legacy algorithms; remove this line")
        return self

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        yield Wiring(transport_to(self.resolve()))

    def resolve(self, depth: int = 0) -> Hop:
        """Applies the ssh config, to the jump hosts too. `depth` counts the jumps so far."""
        if depth > _MOST_JUMPS:
            raise UsageError(
                f"the way to {self.host} has more than {_MOST_JUMPS} jump hosts; is there a loop?"
            )
        if self.key and not self.key.is_file():
            raise UsageError(f"{self.key}: no such key file")
        options = self._ssh_options()
        config = read_host_config(self.host, options, port=self.port, user=self.user)
        jump = self._jump_host(config)
        return Hop(
            alias=self.host,
            host=config.host,
            port=config.port,
            user=config.user,
            lab_key=self.key,
            other_keys=[key for key in dict.fromkeys(config.keys()) if key != self.key],
            known_as=None if self.host_key == "any" else config.known_as(),
            jump=jump.resolve(depth + 1) if jump else None,
            proxy_command=config.proxy_command(),
            ssh_options=options,
            legacy=self.legacy,
            uses_system_client=self.legacy or self.client == "system",
            password=self.read_password(),
        )

    def _ssh_options(self) -> list[str]:
        values = {"-F": self.config, "-p": self.port, "-l": self.user, "-i": self.key}
        options = []
        for option, value in values.items():
            if value:
                options += [option, str(value)]
        return options

    def _jump_host(self, config: HostConfig) -> "Ssh | None":
        """The last one before this host. Unless it names an ssh config, it uses this host's."""
        if self.jump:
            return self.jump.model_copy(update={"config": self.jump.config or self.config})
        jump = None
        for address in config.jump_addresses():
            settings = parse_address(address) | {"jump": jump, "config": self.config}
            jump = Ssh.model_validate(settings)
        return jump


def transport_to(hop: Hop) -> Transport:
    if hop.uses_system_client:
        from hilbench._transports.ssh.system_client import SystemSshTransport

        return SystemSshTransport(hop)
    from hilbench._transports.ssh.paramiko_client import ParamikoTransport

    return ParamikoTransport(hop)
