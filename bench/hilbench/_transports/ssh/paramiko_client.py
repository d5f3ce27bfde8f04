"""SSH through paramiko. One channel carries the whole run, so the board needs no SFTP or scp."""

import contextlib
import logging
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any

import paramiko

from hilbench._probe.link import LinkError
from hilbench._transports.base import Attempt, Transport
from hilbench._transports.shell import Shell
from hilbench._transports.ssh.config import HostConfig
from hilbench._transports.ssh.hop import Hop, known_hosts
from hilbench._transports.ssh.paramiko_login import Authentication
from hilbench._transports.ssh.session import (
    REMOTE_COMMAND,
    NoShell,
    ended_error,
    silent_error,
    start_shell,
    tail_of,
)
from hilbench._transports.streams import connect_tcp, piped
from hilbench_base.errors import BenchError

# Without a handler, its thread prints a traceback for each retry.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

# paramiko's name for each list of algorithms, and the ssh config's.
_ALGORITHM_KEYWORDS = {
    "ciphers": "Ciphers",
    "macs": "MACs",
    "kex": "KexAlgorithms",
    "keys": "HostKeyAlgorithms",
    "pubkeys": "PubkeyAcceptedAlgorithms",
}
_EXIT_TIMEOUT = 5  # seconds, for the exit code of a session that has closed its output


class ParamikoTransport(Transport):
    """Runs `sh` in one SSH channel."""

    kind = "ssh (paramiko)"

    def __init__(self, hop: Hop) -> None:
        self.address = hop.address
        self._hop = hop

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        with contextlib.ExitStack() as resources:
            session = _log_in(self._hop, attempt, resources)
            with _translating_errors(self._hop, attempt):
                channel = session.open_session(timeout=attempt.timeout)
                channel.set_combine_stderr(True)  # unread, it would fill the window
                with _closed_after(session, attempt.timeout):
                    channel.exec_command(REMOTE_COMMAND)
            try:
                shell = start_shell(channel, attempt.timeout)
            except NoShell as failure:
                raise self._explain(failure, channel, attempt) from None
            yield shell

    def _explain(self, failure: NoShell, channel: paramiko.Channel, attempt: Attempt) -> BenchError:
        if not failure.has_ended:
            return silent_error(self._hop, failure.heard, attempt.timeout)
        channel.status_event.wait(_EXIT_TIMEOUT)
        if channel.exit_status < 0:
            return self._hop.lost_error("it closed the connection", failure.heard)
        return ended_error(self._hop, failure.heard, channel.exit_status, attempt)


@contextlib.contextmanager
def _closed_after(session: paramiko.Transport, timeout: float) -> Iterator[None]:
    """A deadline for calls that take no timeout."""
    timer = threading.Timer(timeout, session.close)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextlib.contextmanager
def _translating_errors(
    hop: Hop, attempt: Attempt, heard: Callable[[], str] = str
) -> Iterator[None]:
    try:
        yield
    except paramiko.ssh_exception.IncompatiblePeer as error:
        raise hop.algorithms_error(str(error)) from None
    except socket.gaierror as error:
        if attempt.was_reached:  # a name from DHCP or mDNS goes away while its board boots
            raise LinkError(str(error)) from None
        raise BenchError(str(error)) from None
    except (paramiko.SSHException, EOFError, OSError) as error:
        cause = str(error) or "it closed the connection"
        if "banner" in cause:
            cause = "it sent no SSH banner"
        raise hop.lost_error(cause, heard()) from None


def _log_in(hop: Hop, attempt: Attempt, resources: contextlib.ExitStack) -> paramiko.Transport:
    jump_session = _log_in(hop.jump, attempt, resources) if hop.jump else None
    proxy_errors = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with _translating_errors(hop, attempt, lambda: tail_of(proxy_errors)):
        stream: Any
        if jump_session:
            stream = jump_session.open_channel(
                "direct-tcpip", (hop.host, hop.port), ("127.0.0.1", 0), timeout=attempt.timeout
            )
        elif hop.proxy_command:
            proxy = piped(["sh", "-c", hop.proxy_command], stderr=proxy_errors)
            stream = resources.enter_context(proxy)
        else:
            stream = resources.enter_context(connect_tcp(hop.host, hop.port, attempt.timeout))
        session = resources.enter_context(
            paramiko.Transport(stream, disabled_algorithms=_disabled_algorithms(hop.config))
        )
        session.banner_timeout = session.handshake_timeout = session.auth_timeout = attempt.timeout
        _exchange_keys(session, hop, attempt.timeout)
        Authentication(session, hop, resources).run()
    return session


def _exchange_keys(session: paramiko.Transport, hop: Hop, timeout: float) -> None:
    """Checks the host's key against the known one, or learns it."""
    known_keys = dict(paramiko.HostKeys(str(known_hosts())).lookup(hop.known_as or "") or {})

    def is_unknown(algorithm: str) -> bool:
        key_type = "ssh-rsa" if "rsa" in algorithm else algorithm
        return key_type not in known_keys

    # A host with several keys is asked first for the type that is known.
    options = session.get_security_options()
    options.key_types = sorted(options.key_types, key=is_unknown)
    session.start_client(timeout=timeout)
    if not session.remote_version:
        raise paramiko.SSHException("no banner")
    key = session.get_remote_server_key()
    if known_keys and known_keys.get(key.get_name()) != key:
        raise hop.changed_key_error()
    if hop.known_as and not known_keys:
        with known_hosts().open("a") as file:
            file.write(f"{hop.known_as} {key.get_name()} {key.get_base64()}\n")


def _disabled_algorithms(config: HostConfig) -> dict[str, list[str]]:
    """Those of paramiko's that the config's lists leave out."""
    disabled = {}
    for kind, keyword in _ALGORITHM_KEYWORDS.items():
        if config.sets(keyword):
            # paramiko knows curve25519-sha256 only by its first name.
            allowed = config.value(keyword).replace("@libssh.org", "").split(",")
            ours = getattr(paramiko.Transport, f"_preferred_{kind}")
            disabled[kind] = [
                name for name in ours if name.removesuffix("@libssh.org") not in allowed
            ]
    return disabled
