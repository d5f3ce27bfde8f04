"""SSH through paramiko. One channel carries the whole run, so the board needs neither SFTP nor scp."""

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
from hilbench._transports.ssh import CHECK_LOGIN, NEEDS_LEGACY, Hop, address_of, known_hosts
from hilbench._transports.streams import piped, tcp
from hilbench_base.errors import BenchError

logging.getLogger("paramiko").addHandler(
    logging.NullHandler()
)  # or its thread prints a traceback for each retry


class Paramiko(Transport):
    kind = "ssh (paramiko)"

    def __init__(self, hop: Hop) -> None:
        self._hop, self.address = hop, address_of(hop)

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        with contextlib.ExitStack() as resources:
            session = _log_in(self._hop, attempt, resources)
            with _explained(self._hop, attempt):
                channel = session.open_session(timeout=attempt.seconds)
                channel.set_combine_stderr(True)  # unread, it would fill the window
                with _deadline(session, attempt.seconds):
                    channel.exec_command("sh")
            shell = Shell(channel, RELIABLE)
            shell.ask("true", attempt.seconds)
            yield shell


@contextlib.contextmanager
def _deadline(session: paramiko.Transport, seconds: float) -> Iterator[None]:
    """For calls that take no timeout."""
    timer = threading.Timer(seconds, session.close)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextlib.contextmanager
def _explained(hop: Hop, attempt: Attempt) -> Iterator[None]:
    try:
        yield
    except paramiko.ssh_exception.IncompatiblePeer:
        raise BenchError(f"cannot talk to {hop}: {NEEDS_LEGACY}") from None
    except socket.gaierror as error:  # a name from DHCP or mDNS goes away while its board boots
        raise (LinkError if attempt.was_reached else BenchError)(str(error)) from None
    except (paramiko.SSHException, EOFError, OSError) as error:
        cause = (
            "it sent no SSH banner"
            if "banner" in str(error)
            else str(error) or "it closed the connection"
        )
        raise LinkError(f"cannot log in to {hop}: {cause}") from None


def _log_in(hop: Hop, attempt: Attempt, resources: contextlib.ExitStack) -> paramiko.Transport:
    jump = _log_in(hop.via, attempt, resources) if hop.via else None
    with _explained(hop, attempt):
        carrier: Any
        if jump:
            carrier = jump.open_channel(
                "direct-tcpip", (hop.host, hop.port), ("127.0.0.1", 0), timeout=attempt.seconds
            )
        elif hop.proxy_command:
            carrier = resources.enter_context(
                piped(["sh", "-c", hop.proxy_command], stderr=subprocess.DEVNULL)
            )
        else:
            carrier = resources.enter_context(tcp(hop.host, hop.port, attempt.seconds))
        session = resources.enter_context(paramiko.Transport(carrier))
        session.banner_timeout = session.handshake_timeout = session.auth_timeout = attempt.seconds
        _agree_on_keys(session, hop, attempt.seconds)
        _authenticate(session, hop, resources)
    return session


def _agree_on_keys(session: paramiko.Transport, hop: Hop, seconds: float) -> None:
    known = dict(paramiko.HostKeys(str(known_hosts())).lookup(hop.known_as or "") or {})
    options = session.get_security_options()
    options.key_types = sorted(
        options.key_types, key=lambda kind: ("ssh-rsa" if "rsa" in kind else kind) not in known
    )
    session.start_client(timeout=seconds)
    if not session.remote_version:
        raise paramiko.SSHException("no banner")
    key = session.get_remote_server_key()
    if known and known.get(key.get_name()) != key:
        raise hop.key_changed()
    if hop.known_as and not known:
        with known_hosts().open("a") as file:
            file.write(f"{hop.known_as} {key.get_name()} {key.get_base64()}\n")


def _authenticate(session: paramiko.Transport, hop: Hop, resources: contextlib.ExitStack) -> None:
    """`none` comes first, which is how Dropbear takes a blank password. Then what was named, as tries are few."""
    unusable: list[str] = []

    def with_files(paths: list[Path]) -> Iterator[Callable[[], object]]:
        for path in filter(Path.is_file, paths):
            try:
                key = paramiko.PKey.from_path(path)
            except (
                paramiko.SSHException,
                paramiko.pkey.UnknownKeyType,
                ValueError,
                TypeError,
                OSError,
            ):
                unusable.append(
                    f"; {path} is no private key, or needs a passphrase (add it to ssh-agent)"
                )
            else:
                yield functools.partial(session.auth_publickey, hop.user, key)

    def ways() -> Iterator[Callable[[], object]]:
        named = 1 if hop.settings.key else 0
        yield functools.partial(session.auth_none, hop.user)
        yield from with_files(hop.keys[:named])
        if hop.password is not None:
            yield functools.partial(session.auth_password, hop.user, hop.password)
        yield from with_files(hop.keys[named:])
        for key in resources.enter_context(contextlib.closing(paramiko.Agent())).get_keys():
            yield functools.partial(session.auth_publickey, hop.user, key)

    refusals = 0
    for way in ways():
        try:
            way()
        except paramiko.AuthenticationException as error:
            if "timeout" in str(error) or not (session.is_active() or refusals > 2):
                raise
            refusals += 1
        if session.is_authenticated():
            return
        if not session.is_active():  # it allows no more tries
            break
    raise BenchError(f"{hop} refused the login of {hop.user}; {CHECK_LOGIN}{''.join(unusable)}")
