"""SSH through paramiko. One channel carries the whole run, so the board needs no SFTP or scp."""

import contextlib
import functools
import logging
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import paramiko

from hilbench._probe.link import RELIABLE, LinkError
from hilbench._transports.base import Attempt, Transport
from hilbench._transports.shell import Shell
from hilbench._transports.ssh.hop import Hop, known_hosts
from hilbench._transports.streams import connect_tcp, piped
from hilbench_base.errors import BenchError

# Without a handler, its thread prints a traceback for each retry.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_KEY_FILE_ERRORS = (
    paramiko.SSHException,
    paramiko.pkey.UnknownKeyType,
    ValueError,
    TypeError,
    OSError,
)
# A server that hangs up after this many has run out of tries. One that does so sooner was lost.
_REFUSALS_BEFORE_HANG_UP = 3

_AuthMethod = Callable[[], object]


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
                    channel.exec_command("sh")
            shell = Shell(channel, RELIABLE)
            shell.ask("true", attempt.timeout)
            yield shell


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
def _translating_errors(hop: Hop, attempt: Attempt) -> Iterator[None]:
    try:
        yield
    except paramiko.ssh_exception.IncompatiblePeer:
        raise hop.old_algorithms_error() from None
    except socket.gaierror as error:
        if attempt.was_reached:  # a name from DHCP or mDNS goes away while its board boots
            raise LinkError(str(error)) from None
        raise BenchError(str(error)) from None
    except (paramiko.SSHException, EOFError, OSError) as error:
        cause = str(error) or "it closed the connection"
        if "banner" in cause:
            cause = "it sent no SSH banner"
        raise LinkError(f"cannot log in to {hop}: {cause}") from None


def _log_in(hop: Hop, attempt: Attempt, resources: contextlib.ExitStack) -> paramiko.Transport:
    jump_session = _log_in(hop.jump, attempt, resources) if hop.jump else None
    with _translating_errors(hop, attempt):
        stream: Any
        if jump_session:
            stream = jump_session.open_channel(
                "direct-tcpip", (hop.host, hop.port), ("127.0.0.1", 0), timeout=attempt.timeout
            )
        elif hop.proxy_command:
            proxy = piped(["sh", "-c", hop.proxy_command], stderr=subprocess.DEVNULL)
            stream = resources.enter_context(proxy)
        else:
            stream = resources.enter_context(connect_tcp(hop.host, hop.port, attempt.timeout))
        session = resources.enter_context(paramiko.Transport(stream))
        session.banner_timeout = session.handshake_timeout = session.auth_timeout = attempt.timeout
        _exchange_keys(session, hop, attempt.timeout)
        _Authentication(session, hop, resources).run()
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


class _Authentication:
    """Tries each way to log in to one host, until the server accepts one."""

    def __init__(
        self, session: paramiko.Transport, hop: Hop, resources: contextlib.ExitStack
    ) -> None:
        self._session = session
        self._hop = hop
        self._resources = resources
        self._hints: list[str] = []

    def run(self) -> None:
        refusals = 0
        for method in self._methods():
            try:
                method()
            except paramiko.AuthenticationException as error:
                was_lost = not self._session.is_active() and refusals < _REFUSALS_BEFORE_HANG_UP
                if was_lost or "timeout" in str(error):
                    raise
                refusals += 1
            if self._session.is_authenticated():
                return
            if not self._session.is_active():  # it allows no more tries
                break
        raise self._hop.refused_login_error(*self._hints)

    def _methods(self) -> Iterator[_AuthMethod]:
        """`none` comes first, which is how Dropbear takes a blank password.

        What the lab file names comes next, since a server allows few tries.
        """
        session, hop = self._session, self._hop
        yield functools.partial(session.auth_none, hop.user)
        if hop.lab_key:
            yield from self._with_key_files([hop.lab_key])
        if hop.password is not None:
            yield functools.partial(session.auth_password, hop.user, hop.password)
        yield from self._with_key_files(hop.other_keys)
        agent = self._resources.enter_context(contextlib.closing(paramiko.Agent()))
        for key in agent.get_keys():
            yield functools.partial(session.auth_publickey, hop.user, key)

    def _with_key_files(self, paths: list[Path]) -> Iterator[_AuthMethod]:
        for path in filter(Path.is_file, paths):
            try:
                key = paramiko.PKey.from_path(path)
            except _KEY_FILE_ERRORS:
                self._hints.append(
                    f"{path} is no private key, or needs a passphrase (add it to ssh-agent)"
                )
            else:
                yield functools.partial(self._session.auth_publickey, self._hop.user, key)
