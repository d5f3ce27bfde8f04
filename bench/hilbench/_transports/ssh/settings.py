"""The `ssh` section of a board in the lab file."""

import contextlib
import logging
import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hilbench._transports.base import Transport, Wiring
from hilbench._transports.password import SettingsWithPassword
from hilbench._transports.ssh.address import PASSWORD_VARIABLE, check_name, parse_address
from hilbench._transports.ssh.config import HostConfig, as_options, read_host_config
from hilbench._transports.ssh.hop import Hop
from hilbench._transports.ssh.keywords import check_for_paramiko, name_unused_by_bench
from hilbench_base.config import FilePath, NestedError, any_case
from hilbench_base.errors import UsageError

_log = logging.getLogger("hilbench")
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
        config = read_host_config(
            self.host, self.config, port=self.port, user=self.user, key=self.key
        )
        jump_settings = self._jump_host(config)
        jump = jump_settings.resolve(depth + 1) if jump_settings else None
        # Boards behind different jump hosts may have one address, and so one ControlPath.
        may_share = not self.jump
        if not may_share and config.live_master():
            _log.info(
                "%s: your ControlPath may lead elsewhere than its `jump`, so it is left out; "
                "use ProxyJump in your ssh config to have both",
                self.host,
            )
        return Hop(
            alias=self.host,
            host=config.host,
            port=config.port,
            user=config.user,
            lab_key=self.key,
            other_keys=[key for key in dict.fromkeys(config.keys()) if key != self.key],
            known_as=None if self.host_key == "any" else config.known_as(),
            jump=jump,
            proxy_command=config.proxy_command(),
            config=config,
            may_share=may_share,
            ssh_options=as_options({"-F": self.config, "-p": self.port, "-l": self.user}),
            legacy=self.legacy,
            uses_system_client=self._uses_system_client(config, jump),
            password=self.read_password(),
        )

    def _uses_system_client(self, config: HostConfig, jump: Hop | None) -> bool:
        if self.legacy or (jump and any(hop.legacy for hop in jump.chain)):
            return True
        return self.client == "system" if self.client else config.is_of_recent_ssh

    def _jump_host(self, config: HostConfig) -> "Ssh | None":
        """The last one before this host. Unless it names an ssh config, it uses this host's."""
        if self.jump:
            return self.jump.model_copy(update={"config": self.jump.config or self.config})
        jump = None
        for address in config.jump_addresses():
            try:
                settings = parse_address(address)
            except ValueError as error:
                raise UsageError(
                    f"the ProxyJump for {self.host} in your ssh config: {error}"
                ) from None
            jump = Ssh.model_validate(settings | {"jump": jump, "config": self.config})
        return jump


def transport_to(hop: Hop) -> Transport:
    name_unused_by_bench(hop.alias, hop.config)
    if hop.uses_system_client:
        from hilbench._transports.ssh.system_client import SystemSshTransport

        return SystemSshTransport(hop)
    from hilbench._transports.ssh.paramiko_client import ParamikoTransport

    for each in hop.chain:
        check_for_paramiko(each.alias, each.config, checks_host_key=bool(each.known_as))
    return ParamikoTransport(hop)
