"""The user's ssh config: each option is honoured, or named with the way out."""

import logging
import os
import shlex
import signal
from pathlib import Path

import pytest

from hilbench._transports.ssh.hop import known_hosts
from hilbench._transports.ssh.settings import Ssh
from hilbench_base.errors import UsageError
from hilbench_base.processes import background_program, run_program, tool_output
from support.bench import eventually
from support.ssh_logins import CLIENTS, failure, log_in, works
from support.stand_ins import QUIET, free_port, make_key, sshd

pytestmark = pytest.mark.needs("server")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    authority = make_key(folder / "authority")
    with sshd(folder, f"TrustedUserCAKeys={authority}.pub", "MaxAuthTries=4") as ssh:
        yield ssh


@pytest.fixture
def configured(server, tmp_path):
    """Gives the server's settings, with a config of those lines."""

    def with_config(*lines, **settings):
        (tmp_path / "config").write_text("\n".join(lines) + "\n")
        merged = server | {"config": str(tmp_path / "config")} | settings
        return {key: value for key, value in merged.items() if value is not None}

    return with_config


@pytest.fixture
def lines(monkeypatch):
    shown = []
    logger = logging.getLogger("hilbench")
    monkeypatch.setattr(logger, "info", lambda text, *values: shown.append(text % values))
    return shown


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """Gives a function that adds keys to it. The environment does not lead to it."""
    address = tmp_path / "agent"

    def add(*keys):
        environment = os.environ | {"SSH_AUTH_SOCK": str(address)}
        assert run_program(["ssh-add", "-q", *keys], 60, env=environment).exit_code == 0
        return str(address)

    with background_program(["ssh-agent", "-D", "-a", address], **QUIET):
        eventually(address.exists)
        yield add


def kind_of(settings):
    with Ssh.model_validate(settings).wiring() as wiring:
        return wiring.transport.kind


def test_the_default_client_is_ssh_or_else_paramiko_which_names_the_unread_config(
    configured, lines, monkeypatch, tmp_path
):
    settings = configured("User nobody")
    assert (kind_of(settings), lines) == ("ssh (system)", [])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert kind_of(settings) == "ssh (paramiko)"
    assert "is not read without ssh; run: sudo apt-get install" in lines[0]
    assert works(settings)


@CLIENTS
@pytest.mark.parametrize("jumps", ["{0}", "ssh://{0},%r@{0}"])
def test_a_jump_through_an_ipv4_address(server, configured, client, jumps, monkeypatch):
    monkeypatch.setenv("SHELL", "/usr/sbin/nologin")
    jump = jumps.format(f"127.0.0.1:{server['port']}")
    config = ["Host far", "HostName localhost", f"ProxyJump {jump}"]
    settings = configured(f"IdentityFile {server['key']}", *config, host="far", client=client)
    assert works(settings)
    assert len(Ssh.model_validate(settings).resolve().chain) == 2 + jumps.count(",")


@CLIENTS
def test_a_way_in_that_fails_says_why(server, configured, client):
    closed = free_port()
    message = str(failure(configured(client=client, port=closed, jump=server)))
    assert "connect failed" in message.lower()
    message = str(failure(configured("ProxyCommand sh -c 'echo no VPN >&2'", client=client)))
    assert "it said: 'no VPN'" in message
    bad_jump = failure(configured("ProxyJump a;b", client=client))
    assert isinstance(bad_jump, UsageError)


def test_a_certificate_an_agent_and_an_address_of_the_configs(server, configured, agent, tmp_path):
    key = make_key(tmp_path / "signed")
    authority = Path(server["key"]).with_name("authority")
    signing = ["-q", "-s", authority, "-I", "test", "-n", server["user"], f"{key}.pub"]
    tool_output("ssh-keygen", "openssh-client", signing)
    certificate = Path(f"{key}-cert.pub").rename(tmp_path / "certificate")
    assert "refused the login" in str(failure(configured(key=str(key))))
    assert works(configured(f"CertificateFile {certificate}", key=str(key)))
    assert works(configured(f"IdentityAgent {agent(server['key'])}", key=str(key)))
    source = log_in(configured("BindAddress 127.0.0.7"), "r=$SSH_CLIENT")
    assert source.startswith("127.0.0.7 ")


@CLIENTS
def test_the_ways_to_log_in_can_be_narrowed(
    server, configured, agent, tmp_path, client, monkeypatch
):
    monkeypatch.setenv("SSH_AUTH_SOCK", agent(server["key"]))
    other = {"key": str(make_key(tmp_path / "other")), "client": client}
    assert works(configured(**other))
    for line in ("IdentitiesOnly yes", "PreferredAuthentications password"):
        message = str(failure(configured(line, **other)))
        assert message.endswith(f"your ssh config sets {line.split()[0]}")
    assert works(configured("IdentitiesOnly yes", f"IdentityFile {server['key']}.pub", **other))


def test_the_lab_files_key_works_beside_a_full_agent_and_when_others_can_read_it(
    server, configured, agent, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSH_AUTH_SOCK", agent(*(make_key(tmp_path / name) for name in "abcde")))
    key = tmp_path / "checked out"
    key.write_bytes(Path(server["key"]).read_bytes())
    key.chmod(0o644)
    assert works(configured(key=str(key)))


@CLIENTS
def test_the_algorithms_can_be_narrowed(configured, client):
    lists = ["Ciphers aes256-ctr", "KexAlgorithms curve25519-sha256", "MACs hmac-sha2-512"]
    assert works(configured(*lists, client=client))
    for line in ("Ciphers aes128-cbc", "KexAlgorithms diffie-hellman-group1-sha1"):
        message = str(failure(configured(line, client=client)))
        assert f"check {line.split()[0]} in your ssh config" in message


def test_legacy_adds_to_the_configs_algorithms(configured):
    assert "cannot talk to" in str(failure(configured("Ciphers aes256-cbc", legacy=True)))
    assert works(configured("Ciphers aes256-ctr", legacy=True))


def test_the_configs_own_host_keys_are_used(configured, tmp_path):
    file = tmp_path / "hosts"
    own = [f"UserKnownHostsFile {file}", "HostKeyAlias desk"]
    strict = [*own, "StrictHostKeyChecking yes"]
    assert "is not known, and your ssh config sets" in str(failure(configured(*strict)))
    assert works(configured(*strict, host_key="any"))
    assert works(configured(*own))
    assert (file.read_text().split()[0], known_hosts().read_text()) == ("desk", "")
    assert works(configured(*strict))
    file.write_text("desk " + Path(f"{make_key(tmp_path / 'other')}.pub").read_text())
    assert works(configured(*own, "StrictHostKeyChecking no"))
    advice = str(failure(configured(*own))).partition("accept it with: ")[2]
    assert shlex.split(advice) == ["ssh-keygen", "-R", "desk", "-f", str(file)]


def test_a_shared_connection_is_used_and_one_that_hangs_is_left_out(
    server, configured, lines, tmp_path
):
    control = tmp_path / "control"
    settings = configured(f"ControlPath {control}", "ControlMaster auto", key=None)
    options = ["-F", os.devnull, "-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={os.devnull}"]
    where = ["-i", server["key"], "-p", str(server["port"]), "127.0.0.1"]
    with background_program(["ssh", "-MNS", control, *options, *where], **QUIET) as master:
        eventually(control.exists)
        assert works(settings)  # with no key of its own
        master.send_signal(signal.SIGSTOP)
        failure(settings, timeout=1)
    assert lines == ["127.0.0.1: no answer through your ControlPath, so it is left out"]


@CLIENTS
def test_what_would_spoil_the_shell_or_lead_back_to_the_host_is_named(configured, lines, client):
    session = ["RemoteCommand false", "SessionType none", "StdinNull yes", "RequestTTY force"]
    forwards = [f"RemoteForward {free_port()} 127.0.0.1:1", "ForwardAgent yes"]
    assert works(configured(*session, *forwards, client=client))
    assert len(lines) == 2
    assert "RemoteCommand, SessionType, StdinNull; if that is the way" in lines[0]
    assert "RemoteForward, ForwardAgent; if the subject needs" in lines[1]


def test_paramiko_names_what_it_leaves_out_and_refuses_where_that_is_unsafe(configured, lines):
    stock = ["SendEnv LANG LC_*", "HashKnownHosts yes", "GSSAPIAuthentication yes", "BatchMode yes"]
    kind_of(configured(*stock, "StrictHostKeyChecking accept-new", client="paramiko"))
    assert lines == []
    others = ["CertificateFile /a", "IdentityAgent /a", "PKCS11Provider /a", "ControlPath /a"]
    kind_of(configured(*others, "GSSAPITrustDns yes", client="paramiko"))
    (line,) = lines
    for keyword in [*(each.split()[0] for each in others), "gssapitrustdns", "`client: system`"]:
        assert keyword in line
    for guard in ("StrictHostKeyChecking yes", "UserKnownHostsFile /a", "BindAddress 127.0.0.7"):
        with pytest.raises(UsageError, match=f"{guard.split()[0]} .*`client: system`"):
            kind_of(configured(guard, client="paramiko"))
