"""SSH through the system's client, which has the old algorithms and all else that an ssh config can ask for."""

import contextlib
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hilbench._probe.link import RELIABLE, LinkError
from hilbench._transports.base import Attempt, Transport
from hilbench._transports.shell import Shell
from hilbench._transports.ssh import CHECK_LOGIN, NEEDS_LEGACY, Hop, address_of, known_hosts
from hilbench._transports.streams import piped
from hilbench_base.cache import cached, content_key
from hilbench_base.errors import BenchError
from hilbench_base.processes import find_program
from hilbench_base.text import quote

_ALWAYS = [
    *(
        "ControlPath=none",
        "ClearAllForwardings=yes",
        "RemoteCommand=none",
        "ForwardAgent=no",
        "ForwardX11=no",
    ),
    *(
        "GlobalKnownHostsFile=/dev/null",
        "StrictHostKeyChecking=accept-new",
        "HashKnownHosts=no",
        "CheckHostIP=no",
    ),
    *("UpdateHostKeys=no", "NumberOfPasswordPrompts=1", "LogLevel=INFO"),
]
_LEGACY = [
    "KexAlgorithms=+diffie-hellman-group14-sha1,diffie-hellman-group1-sha1",
    *(
        "HostKeyAlgorithms=+ssh-rsa",
        "PubkeyAcceptedKeyTypes=+ssh-rsa",
        "Ciphers=+aes128-cbc,3des-cbc",
    ),
]
_ASKPASS = '#!/bin/sh\nprintf "%s\\n" "$(printenv "$HILBENCH_ASK")"\n'


def _askpass() -> Path:
    def write(folder: Path) -> None:
        (folder / "askpass").write_text(_ASKPASS)
        (folder / "askpass").chmod(0o755)

    return cached("programs", content_key(_ASKPASS), write) / "askpass"


def _hops(hop: Hop) -> list[Hop]:
    return [hop, *(_hops(hop.via) if hop.via else [])]


def _command(hop: Hop, *options: str) -> list[str]:
    """Passwords stay in the environment. Each hop's client is told which variable has its own."""
    hosts = str(known_hosts()).replace("%", "%%") if hop.known_as else os.devnull
    settings = [
        *_ALWAYS,
        f'UserKnownHostsFile="{hosts}"',
        f"BatchMode={'yes' if hop.password is None else 'no'}",
    ]
    settings += _LEGACY * hop.settings.legacy
    # ProxyJump would pass none of these settings on.
    proxy = (
        shlex.join(_command(hop.via, "-W", f"[{hop.host}]:{hop.port}"))
        if hop.via
        else hop.proxy_command
    )
    if proxy:
        settings.append(f"ProxyCommand={proxy.replace('%', '%%')}")
    client = [
        "env",
        f"HILBENCH_ASK=HILBENCH_PASSWORD_{len(_hops(hop))}",
        find_program("ssh", "openssh-client"),
        "-T",
    ]
    return [
        *client,
        *(f"-o{setting}" for setting in settings),
        *hop.settings.options(),
        *options,
        "--",
        hop.alias,
    ]


class SystemSsh(Transport):
    kind = "ssh (system)"

    def __init__(self, hop: Hop) -> None:
        self._hop, self.address = hop, address_of(hop)

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        environment = {**os.environ, "SSH_ASKPASS": str(_askpass()), "SSH_ASKPASS_REQUIRE": "force"}
        environment |= {
            f"HILBENCH_PASSWORD_{len(_hops(hop))}": hop.password or "" for hop in _hops(self._hop)
        }
        with (
            tempfile.TemporaryFile() as errors,
            piped([*_command(self._hop), "sh 2>&1"], stderr=errors, env=environment) as stream,
        ):
            shell = Shell(stream, RELIABLE)
            try:
                shell.ask("true", attempt.seconds)
            except LinkError as error:
                errors.seek(max(errors.seek(0, os.SEEK_END) - 8192, 0))
                raise self._explain(
                    errors.read().decode(errors="replace"), error, attempt
                ) from None
            yield shell

    def _explain(self, said: str, error: LinkError, attempt: Attempt) -> BenchError:
        hops = _hops(self._hop)
        if "HOST IDENTIFICATION HAS CHANGED" in said:
            return next(
                (hop for hop in hops if f"key for {hop.known_as} has" in said), self._hop
            ).key_changed()
        if offer := re.search("Unable to negotiate.*?: (.*)", said):
            return BenchError(
                f"cannot talk to {self._hop}: {offer[1] if self._hop.settings.legacy else NEEDS_LEGACY}"
            )
        if re.search(r"Permission denied \(|Too many authentication failures", said):
            hop = next(
                (hop for hop in hops if f"{hop.user}@{hop.host}: Permission" in said), self._hop
            )
            return BenchError(f"{hop} refused the login of {hop.user}; {CHECK_LOGIN}")
        last = said.strip().rpartition("\n")[2].strip()
        is_final = "Could not resolve hostname" in last and not attempt.was_reached
        return (BenchError if is_final else LinkError)(
            f"cannot log in to {self._hop}: {quote(last) if last else error}"
        )
