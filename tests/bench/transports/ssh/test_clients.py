"""SSH, through both clients."""

import os
import shlex
import socket

import pytest

from hilbench_base.processes import background_program, run_program
from support.bench import MIB, eventually, hilbench, specimen
from support.stand_ins import QUIET, free_port, make_key, sshd

CLIENTS = pytest.mark.parametrize("client", ["paramiko", "system"])
SECRET = "s3cret 'pass\" $word"


@pytest.fixture
def arm_specimen():
    return specimen("armv7")


@CLIENTS
def test_dropbear_with_no_sftp_a_blank_password_and_a_long_command(
    lab, guest, arm_specimen, client
):
    assert guest.sh("ls /usr/lib/sftp-server /usr/bin/scp 2>/dev/null") == ""
    lab.write(board={"ssh": guest.ssh | {"client": client}})
    result = lab.exec_json("say=" + "x" * 20_000, "raise=7", binary=arm_specimen)
    assert (len(result["stdout"]), result["signal"]) == (20_001, "SIGBUS")
    assert guest.leftovers() == []


def test_a_url_needs_no_lab_file_and_a_program_that_times_out_is_gone(guest, arm_specimen):
    url = f"ssh://root@127.0.0.1:{guest.port}"
    command = [arm_specimen, "deaf=15", "daemon", "hang"]
    result = hilbench("exec", "--target", url, "--timeout", "1s", *command)
    assert result.returncode == 124, result.stderr
    assert guest.leftovers() == []


@CLIENTS
def test_a_password_logs_in_another_user_and_is_never_shown(
    lab, guest, arm_specimen, client, monkeypatch
):
    entry = f"guest:$(mkpasswd -m md5 {shlex.quote(SECRET)}):1000:1000::/tmp:/bin/sh"
    guest.sh(f'echo "{entry}" >>/etc/passwd; chmod 755 /; chmod 1777 /tmp')
    lab.write(
        board={"ssh": guest.ssh | {"client": client, "user": "guest", "password_env": "SECRET"}}
    )
    monkeypatch.setenv("SECRET", SECRET)
    result = lab.run(
        {"kind": "memory", "args": "say=READY serve", "limits": {"peak_rss": "1 MiB"}},
        like="qemu-a7",
    )
    assert result.code == 0, result.output
    assert "root" not in result.record["target"]["capabilities"]
    assert not any(
        b"s3cret" in path.read_bytes() for path in result.folder.rglob("*") if path.is_file()
    )
    monkeypatch.setenv("SECRET", "s3cret but wrong")
    refusal = lab.refusal(binary=arm_specimen)
    assert "refused the login of guest" in refusal
    assert "s3cret" not in refusal


def test_a_password_in_a_url_is_refused_and_not_repeated():
    result = hilbench("exec", "--target", "ssh://root:s3cret@127.0.0.1:1", specimen())
    assert result.returncode == 2
    assert "s3cret" not in result.stderr
    assert "HILBENCH_SSH_PASSWORD" in result.stderr


@pytest.mark.needs("server")
def test_old_algorithms_name_the_setting_that_enables_them(lab):
    old = ["KexAlgorithms=diffie-hellman-group14-sha1", "HostKeyAlgorithms=ssh-rsa"]
    with sshd(lab.folder / "sshd", *old, host_key="rsa") as ssh:
        for client in ("paramiko", "system"):
            lab.on_host(ssh=ssh | {"client": client})
            result = lab.exec()
            assert result.returncode == 3
            assert "`legacy: true`" in result.stderr
            assert "trying" not in result.stderr
        lab.on_host(ssh=ssh | {"legacy": True})
        assert lab.works()


@CLIENTS
@pytest.mark.needs("server")
def test_an_alias_with_include_match_and_a_jump_host(lab, client):
    with sshd(lab.folder / "jump", "ForceCommand=false") as jump, sshd(lab.folder / "far") as far:
        (lab.folder / "included").write_text(
            f"Host Gate\n HostName 127.0.0.1\n Port {jump['port']}\n IdentityFile {jump['key']}\n"
            f"Host Desk\n HostName 127.0.0.1\n Port {far['port']}\n IdentityFile {far['key']}\n"
            " ProxyJump Gate\n"
        )
        (lab.folder / "config").write_text(
            f"Include {lab.folder}/included\nMatch exec false\n User nobody\n"
        )
        lab.on_host(ssh={"host": "Desk", "config": "config", "client": client})
        assert lab.works()
    assert len((lab.folder / "state/hilbench/known_hosts").read_text().splitlines()) == 2


@CLIENTS
@pytest.mark.needs("server")
def test_a_changed_host_key_is_refused_with_the_command_that_accepts_it(lab, client):
    with sshd(lab.folder / "sshd") as ssh:
        lab.on_host(ssh=ssh | {"client": client})
        assert lab.works()
    with sshd(lab.folder / "sshd", port=ssh["port"]):
        refusal = lab.refusal()
        assert "has changed" in refusal
        advice = refusal.partition("accept it with: ")[2]
        assert run_program(shlex.split(advice), 60).exit_code == 0
        assert lab.works()


@pytest.mark.needs("server")
def test_a_key_in_the_agent(lab, monkeypatch):
    address = lab.folder / "agent"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(address))
    with (
        sshd(lab.folder / "sshd") as ssh,
        background_program(["ssh-agent", "-D", "-a", address], **QUIET),
    ):
        key = ssh.pop("key")
        lab.on_host(ssh=ssh | {"key": str(make_key(lab.folder / "other"))})
        eventually(address.exists)
        assert "refused the login" in lab.refusal()
        assert run_program(["ssh-add", "-q", key], 60).exit_code == 0
        assert lab.works()


@CLIENTS
@pytest.mark.needs("server")
def test_an_open_port_with_no_banner_is_awaited_up_to_the_deadline(lab, client):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        ssh = {
            "host": "127.0.0.1",
            "port": mute.getsockname()[1],
            "config": os.devnull,
            "client": client,
        }
        lab.on_host(ssh=ssh, timeouts={"connect": "2 s"})
        assert "cannot log in" in lab.refusal()


@pytest.mark.needs("server")
def test_a_server_that_comes_up_late_is_awaited(lab):
    port = free_port()
    key = lab.folder / "sshd/key"
    key.parent.mkdir()
    lab.on_host(
        ssh={"host": "127.0.0.1", "port": port, "key": str(make_key(key)), "config": os.devnull}
    )
    with socket.create_server(("127.0.0.1", port)) as booting:
        process = lab.bench.start(
            {"kind": "memory", "args": "say=READY"}, target="board", like="local"
        )
        booting.settimeout(120)
        booting.accept()[0].close()
    with process, sshd(key.parent, port=port):
        process.wait(120)
    assert lab.bench.latest.scenario["verdict"] == "pass"


@CLIENTS
@pytest.mark.needs("server")
def test_a_login_that_floods_stderr_does_not_block(lab, client):
    flood = f"ForceCommand=yes warning | head -c {5 * MIB} >&2; exec sh"
    with sshd(lab.folder / "sshd", flood) as ssh:
        lab.on_host(ssh=ssh | {"client": client})
        assert lab.works()
