"""Logging in with no probe, and an SSH server that asks whatever a test says."""

import contextlib
import os
import socket
import subprocess

import paramiko
import pytest

from hilbench._transports.base import Attempt
from hilbench._transports.console import ConsoleLog
from hilbench._transports.ssh.settings import Ssh
from hilbench_base.errors import BenchError, UsageError
from support.stand_ins import in_background

CLIENTS = pytest.mark.parametrize("client", ["paramiko", "system"])


def log_in(settings, question="r=$((6*7))", *, timeout=120, was_reached=False):
    """The shell's answer."""
    attempt = Attempt(timeout, ConsoleLog(), "a test", lambda _: False, was_reached)
    with (
        Ssh.model_validate(settings).wiring() as wiring,
        wiring.transport.shell(attempt) as shell,
    ):
        return shell.ask(question)


def works(settings):
    return log_in(settings) == "42"


def failure(settings, **options):
    with pytest.raises((BenchError, UsageError)) as raised:
        log_in(settings, **options)
    return raised.value


class _Asker(paramiko.ServerInterface):
    """It takes only keyboard-interactive logins, and writes down each answer."""

    def __init__(self, rounds, password, answers):
        self._rounds = list(rounds)
        self._password = password
        self._answers = answers

    def get_allowed_auths(self, username):
        return "keyboard-interactive"

    def check_auth_interactive(self, username, submethods):
        return paramiko.InteractiveQuery("", "", *((text, False) for text in self._rounds.pop(0)))

    def check_auth_interactive_response(self, responses):
        self._answers += responses
        if self._rounds:
            return self.check_auth_interactive("", "")
        is_right = self._answers == [self._password]
        return paramiko.AUTH_SUCCESSFUL if is_right else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, number):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        return True


def _run_shell(channel):
    """Each of the bench's lines gets one in answer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh"], bufsize=0, **pipes) as shell:
        for line in channel.makefile("rb"):
            shell.stdin.write(line)
            channel.sendall(shell.stdout.readline())


@contextlib.contextmanager
def asking_server(rounds, password):
    """Serves one login, with a list of prompts for each round. Yields settings and the answers."""
    answers = []

    def serve(stop):
        with contextlib.suppress(OSError, EOFError), paramiko.Transport(server.accept()[0]) as ssh:
            ssh.add_server_key(paramiko.ECDSAKey.generate())
            ssh.start_server(server=_Asker(rounds, password, answers))
            while ssh.is_active() and not stop.is_set():
                if channel := ssh.accept(0.02):
                    _run_shell(channel)

    with socket.create_server(("127.0.0.1", 0)) as server, in_background(serve):
        port = server.getsockname()[1]
        yield {"host": "127.0.0.1", "port": port, "user": "root", "config": os.devnull}, answers
