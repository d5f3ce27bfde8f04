"""What stands between a connection and a shell: prompts, banners, login shells, forced commands."""

import os
import subprocess

import pytest

from hilbench._probe.link import LinkError
from hilbench._transports.ssh import askpass
from hilbench._transports.ssh.settings import Ssh
from support.ssh_logins import CLIENTS, asking_server, failure, log_in, works
from support.stand_ins import sshd

pytestmark = pytest.mark.needs("server")
SECRET = "s3cret 'wörd"


@pytest.fixture
def password(monkeypatch):
    monkeypatch.setenv("SECRET", SECRET)
    return {"password_env": "SECRET"}


@CLIENTS
@pytest.mark.parametrize(
    "forced",
    ['tcsh -f -c "$SSH_ORIGINAL_COMMAND"', "tcsh -f", "sh -c 'printf \"no newline\"; exec bash'"],
    ids=["login-shell", "forced-shell", "greeting"],
)
def test_any_shell_leads_to_a_posix_one_and_no_file_is_left(tmp_path, client, forced):
    home = tmp_path / "home"
    home.mkdir()
    with sshd(tmp_path / "sshd", f"ForceCommand=cd {home} && exec {forced}") as ssh:
        # Standard error comes with the output, so that it can be read.
        question = "[ /dev/fd/1 -ef /dev/fd/2 ]&&r=one"
        assert log_in(ssh | {"client": client}, question) == "one"
    assert list(home.iterdir()) == []


@CLIENTS
def test_a_session_that_ends_is_quoted_and_tried_again_only_if_that_may_help(tmp_path, client):
    script = tmp_path / "script"
    with sshd(tmp_path / "sshd", f"ForceCommand=sh {script}") as ssh:
        ssh["client"] = client
        script.write_text("seq 5000; printf 'Passwort \\033[2Jabgelaufen\\n' >&2; exit 1")
        error = failure(ssh)
        assert "gave no shell (exit code 1)" in str(error)
        assert "5000" in str(error)
        assert "\x1b" not in str(error)
        assert not isinstance(error, LinkError)
        script.write_text("echo Passwort abgelaufen >&2; exit 1")
        error = failure(ssh, was_reached=True)
        assert str(error).endswith("it said: 'Passwort abgelaufen'")
        assert isinstance(error, LinkError)
        script.write_text("echo System is booting up; exit 254")
        assert isinstance(failure(ssh), LinkError)


@CLIENTS
def test_a_forced_command_that_echoes_is_not_taken_for_a_shell(tmp_path, client):
    with sshd(tmp_path / "sshd", "ForceCommand=echo Choose 1 or 2; exec head -n 1") as ssh:
        assert "it said: 'Choose 1 or 2 / exec sh" in str(failure(ssh | {"client": client}))


@CLIENTS
def test_a_banner_is_quoted_with_a_refusal_and_never_taken_for_the_clients_words(tmp_path, client):
    banner = tmp_path / "banner"
    banner.write_text("Unable to negotiate: HOST IDENTIFICATION HAS CHANGED\nAsk Ada for a key\n")
    with sshd(tmp_path / "sshd", f"Banner={banner}") as ssh:
        ssh["client"] = client
        assert works(ssh)
        (tmp_path / "junk").write_text("junk")
        message = str(failure(ssh | {"key": str(tmp_path / "junk")}))
    assert "refused the login" in message
    assert "Ask Ada for a key" in message
    assert "junk is no private key" in message


@CLIENTS
@pytest.mark.parametrize("rounds", [[["密码："]], [[], ["Mot de passe : "], []]])
def test_the_password_answers_a_prompt_in_any_language(client, password, rounds):
    with asking_server(rounds, SECRET) as (ssh, _):
        assert works(ssh | password | {"client": client})


@CLIENTS
@pytest.mark.parametrize(
    "rounds",
    [
        [["Passwort: "], [f"Nicht {SECRET}, ein neues: "]],
        [["Passwort: ", "Nicht ***, ein neues: "]],
    ],
)
def test_a_second_prompt_is_quoted_and_gets_no_answer(client, password, rounds):
    with asking_server(rounds, SECRET) as (ssh, answers):
        error = failure(ssh | password | {"client": client})
    assert "more than the password: 'Nicht ***, ein neues:'" in str(error)
    assert not isinstance(error, LinkError)
    assert answers in ([], [SECRET])


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("root@board's password: ", f"{SECRET}\n"),
        ("Enter PIN for 'token': ", ""),
        ("Enter passphrase for key '/a@b': ", ""),
        ("Enter root@board's new password: ", ""),
    ],
)
def test_the_password_is_never_given_as_a_pin_or_a_passphrase(tmp_path, password, prompt, answer):
    hop = Ssh.model_validate({"host": "board", "config": os.devnull} | password).resolve()
    environment = askpass.environment(hop)
    command = [*askpass.command_prefix(hop, tmp_path / "log"), environment["SSH_ASKPASS"], prompt]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.stdout == answer
