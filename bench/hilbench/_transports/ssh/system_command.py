"""The command line of the system's client: the user's ssh config, and what the bench needs."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from hilbench._transports.ssh import askpass
from hilbench._transports.ssh.hop import Hop, known_hosts
from hilbench._transports.ssh.keywords import PLAIN_SESSION
from hilbench._transports.ssh.session import tail_of
from hilbench_base.processes import find_program

_FIXED_SETTINGS = [
    "ControlMaster=no",
    "ControlPersist=no",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "NumberOfPasswordPrompts=1",
    "LogLevel=INFO",
    "VisualHostKey=no",
]
_LEGACY_ALGORITHMS = {
    "KexAlgorithms": "diffie-hellman-group14-sha1,diffie-hellman-group1-sha1",
    "HostKeyAlgorithms": "ssh-rsa",
    "PubkeyAcceptedAlgorithms": "ssh-rsa",
    "Ciphers": "aes128-cbc,3des-cbc",
}
_OLD_NAMES = {"PubkeyAcceptedAlgorithms": "PubkeyAcceptedKeyTypes"}  # which every ssh knows
_BY_KEY = "gssapi-with-mic,hostbased,publickey"
_BY_PASSWORD = "password,keyboard-interactive"


@dataclass(frozen=True)
class SshCommand:
    """One try at logging in, through any jump hosts.

    Attributes:
        folder: A private one, for each hop's log.
        shares: Whether a hop goes through the user's shared connection to it, if that is open.
        spares_agent: Whether a hop with a key in the lab file goes without the agent's others.
    """

    folder: Path
    shares: bool
    spares_agent: bool

    def log(self, hop: Hop) -> Path:
        """ssh's own messages. A server's banner does not go there, so it cannot pass for one."""
        return self.folder / f"{len(hop.chain)}.log"

    def read_log(self, hop: Hop) -> str:
        with self.log(hop).open("a+b") as file:  # it is missing if that client never started
            return tail_of(file)

    def words(self, hop: Hop, *options: str) -> list[str]:
        key = ["-i", str(self.private_key(hop, hop.lab_key))] if hop.lab_key else []
        return [
            *askpass.command_prefix(hop, self.log(hop)),
            find_program("ssh", "openssh-client"),
            *("-T", "-E", str(self.log(hop))),
            *(f"-o{setting}" for setting in self._settings(hop)),
            *hop.ssh_options,
            *key,
            *options,
            "--",
            hop.alias,
        ]

    def _settings(self, hop: Hop) -> list[str]:
        config = hop.config
        master = hop.master if self.shares else None
        settings = [*_FIXED_SETTINGS, *_host_key_settings(hop), *_password_settings(hop)]
        settings.append(f"ControlPath={_path_value(master) if master else 'none'}")
        settings += [
            f"{name}={value}" for name, value in PLAIN_SESSION.items() if config.sets(name)
        ]
        if self.spares_agent and hop.lab_key:
            settings.append("IdentitiesOnly=yes")
        if hop.legacy:
            for name, old in _LEGACY_ALGORITHMS.items():
                usual = f"{config.value(name)}," if config.sets(name) else "+"
                settings.append(f"{_OLD_NAMES.get(name, name)}={usual}{old}")
        proxy_command = hop.proxy_command
        if hop.jump:  # ProxyJump would pass none of these settings on
            proxy_command = shlex.join(self.words(hop.jump, "-W", f"[{hop.host}]:{hop.port}"))
            settings.append("ProxyUseFdpass=no")
        if proxy_command:
            settings.append(f"ProxyCommand={_escape_tokens(proxy_command)}")
        return settings

    def private_key(self, hop: Hop, key: Path) -> Path:
        """ssh refuses a key that others can read, as one from a checkout is. That one is copied."""
        if not key.stat().st_mode & 0o077:
            return key
        copy = self.folder / f"{len(hop.chain)}.key"
        copy.touch(0o600)
        for suffix in ("", ".pub", "-cert.pub"):
            if Path(f"{key}{suffix}").is_file():
                shutil.copyfile(f"{key}{suffix}", f"{copy}{suffix}")
        return copy


def _host_key_settings(hop: Hop) -> list[str]:
    config = hop.config
    if not hop.known_as:
        files = [f"UserKnownHostsFile={os.devnull}", f"GlobalKnownHostsFile={os.devnull}"]
        return ["StrictHostKeyChecking=accept-new", *files]
    # There is nobody to ask, as ssh would by default.
    settings = [] if config.sets("StrictHostKeyChecking") else ["StrictHostKeyChecking=accept-new"]
    if not config.uses_own_known_hosts:
        settings += [f"UserKnownHostsFile={_path_value(known_hosts())}", "HashKnownHosts=no"]
        if not config.sets("GlobalKnownHostsFile"):
            settings.append(f"GlobalKnownHostsFile={os.devnull}")
    return settings


def _password_settings(hop: Hop) -> list[str]:
    """What the lab file names is tried first, since a server allows few tries."""
    if hop.password is None:
        return ["BatchMode=yes"]
    if hop.config.sets("PreferredAuthentications"):
        return ["BatchMode=no"]
    methods = [_BY_KEY, _BY_PASSWORD] if hop.lab_key else [_BY_PASSWORD, _BY_KEY]
    return ["BatchMode=no", f"PreferredAuthentications={','.join(methods)}"]


def _path_value(path: Path) -> str:
    return f'"{_escape_tokens(str(path))}"'


def _escape_tokens(text: str) -> str:
    return text.replace("%", "%%")
