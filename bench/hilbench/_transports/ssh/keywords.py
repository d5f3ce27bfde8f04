"""What becomes of each keyword of ssh_config(5). One that is not honoured is named to the user.

The system's client honours all but the first two groups below. paramiko honours only those that
are listed for it, so a keyword of a later OpenSSH is named too.
"""

import logging
from collections.abc import Iterable

from hilbench._transports.ssh.config import HostConfig
from hilbench_base.errors import UsageError

_log = logging.getLogger("hilbench")

# The bench needs a plain shell. The system's client is given these values in place of the user's.
PLAIN_SESSION = {
    "RemoteCommand": "none",
    "SessionType": "default",
    "StdinNull": "no",
    "ForkAfterAuthentication": "no",
}
# A subject is given no way back to the host.
_FORWARDS = "LocalForward RemoteForward DynamicForward Tunnel ForwardAgent ForwardX11"

ALGORITHMS = ("Ciphers", "MACs", "KexAlgorithms", "HostKeyAlgorithms", "PubkeyAcceptedAlgorithms")
# These narrow the ways to log in, so they may be why a login is refused.
LOGIN_METHODS = (
    "IdentitiesOnly",
    "PreferredAuthentications",
    "PubkeyAuthentication",
    "PasswordAuthentication",
    "KbdInteractiveAuthentication",
)
_BY_PARAMIKO_TOO = """Host Hostname User Port IdentityFile ProxyJump ProxyCommand HostKeyAlias
    CanonicalDomains CanonicalizeFallbackLocal CanonicalizeHostname CanonicalizeMaxDots
    CanonicalizePermittedCNAMEs"""
# Without these, paramiko might trust a host that the user would not, or reach another one.
_GUARDS = """StrictHostKeyChecking UserKnownHostsFile GlobalKnownHostsFile KnownHostsCommand
    RevokedHostKeys VerifyHostKeyDNS CheckHostIP RequiredRSASize BindAddress BindInterface
    ProxyUseFdpass"""
# Listed for their spelling.
_OTHERS = """AddressFamily CertificateFile Compression ConnectionAttempts ConnectTimeout ControlPath
    GSSAPIAuthentication HostbasedAuthentication IdentityAgent IPQoS KbdInteractiveDevices
    LocalCommand NoHostAuthenticationForLocalhost PKCS11Provider RekeyLimit SecurityKeyProvider
    SendEnv SetEnv"""
# These concern a terminal, ssh's own files and messages, or a keyword that is named already. The
# bench's `timeouts` do the work of the last three.
_OF_NO_CONSEQUENCE = """AddKeysToAgent BatchMode CASignatureAlgorithms ClearAllForwardings
    ControlMaster ControlPersist EnableEscapeCommandline EnableSSHKeysign EscapeChar
    ExitOnForwardFailure FingerprintHash ForwardX11Timeout ForwardX11Trusted GatewayPorts
    GSSAPIKexAlgorithms HashKnownHosts HostbasedAcceptedAlgorithms IgnoreUnknown LogLevel LogVerbose
    NumberOfPasswordPrompts PermitLocalCommand PermitRemoteOpen RequestTTY StreamLocalBindMask
    StreamLocalBindUnlink SyslogFacility TunnelDevice UpdateHostKeys VisualHostKey XAuthLocation
    ServerAliveCountMax ServerAliveInterval TCPKeepAlive"""
# Debian's own /etc/ssh/ssh_config has these for every host. A subject never sees the variables.
_STOCK = {"gssapiauthentication": {"yes"}, "sendenv": {"LANG", "LC_*", "COLORTERM", "NO_COLOR"}}

USE_SYSTEM_CLIENT = "set `client: system` under its ssh settings in the lab file"


def set_by(config: HostConfig, keywords: Iterable[str]) -> str:
    """Those of them that the config sets, as a list for a message."""
    return ", ".join(filter(config.sets, keywords))


def name_unused_by_bench(alias: str, config: HostConfig) -> None:
    """For a board. ssh itself has no use for these on a jump host."""
    if names := set_by(config, PLAIN_SESSION):
        _log.info(
            "%s: the bench needs a plain shell, so it leaves out your ssh config's %s; "
            "if that is the way to the board, use `serial: {command: ssh -t %s}`",
            *(alias, names, alias),
        )
    if names := set_by(config, _FORWARDS.split()):
        _log.info(
            "%s: the bench forwards nothing, so it leaves out your ssh config's %s; "
            "if the subject needs that, keep `ssh %s` open beside it",
            *(alias, names, alias),
        )


def check_for_paramiko(alias: str, config: HostConfig, *, checks_host_key: bool) -> None:
    """Raises UsageError if it would not be safe to go on."""
    guards = _GUARDS.split()
    known = [*PLAIN_SESSION, *ALGORITHMS, *LOGIN_METHODS, *guards]
    known += f"{_FORWARDS} {_BY_PARAMIKO_TOO} {_OF_NO_CONSEQUENCE}".split()
    if not checks_host_key:
        guards = [keyword for keyword in guards if keyword.startswith(("Bind", "Proxy"))]
    elif config.value("StrictHostKeyChecking") == "accept-new":
        guards.remove("StrictHostKeyChecking")
    if names := set_by(config, guards):
        raise UsageError(
            f"your ssh config sets {names} for {alias}, which paramiko cannot honour; "
            + USE_SYSTEM_CLIENT
        )
    handled = {keyword.lower() for keyword in known}
    spelling = {keyword.lower(): keyword for keyword in _OTHERS.split()}
    unused = [
        spelling.get(keyword, keyword)
        for keyword in config.changed
        if keyword not in handled and not set(config.values(keyword)) <= _STOCK.get(keyword, set())
    ]
    if unused:
        names = ", ".join(unused)
        _log.info(
            "%s: paramiko leaves out your ssh config's %s; %s", alias, names, USE_SYSTEM_CLIENT
        )
