"""One running QEMU process, with its console, its monitor and the probe's port."""

import contextlib
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pexpect
from pexpect.fdpexpect import fdspawn
from qemu.qmp import QMPError
from qemu.qmp.legacy import QEMUMonitorProtocol

from hilbench._probe.link import LinkError
from hilbench_base.processes import die_with_parent

_LARGEST_LOG = 16 << 20
_DEADLINE = 60


class Guest:
    """The kernel kills QEMU when the thread that started it ends, so use a guest in that thread."""

    def __init__(
        self, command: Sequence[str], folder: Path, log: Path, resources: contextlib.ExitStack
    ) -> None:
        self._folder, self._log = folder, log
        self._log_file = resources.enter_context(log.open("ab", buffering=0))
        # Inherited sockets: no port to collide on, and no stale guest that could answer in place of this one.
        pairs = {name: socket.socketpair() for name in ("console", "monitor", "link")}
        ours = {name: resources.enter_context(pair[0]) for name, pair in pairs.items()}
        options = ["-serial", "chardev:console", "-mon", "chardev=monitor,mode=control"]
        with contextlib.ExitStack() as theirs:
            fds = {name: theirs.enter_context(pair[1]).fileno() for name, pair in pairs.items()}
            options += [
                word
                for name, fd in fds.items()
                for word in ("-chardev", f"socket,id={name},fd={fd}")
            ]
            self._process = subprocess.Popen(
                [*command, *options],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=self._log_file,
                stderr=self._log_file,
                pass_fds=list(fds.values()),
                start_new_session=True,
                preexec_fn=die_with_parent(),
            )
        self.pid = self._process.pid
        self.link = ours["link"]
        self._console = fdspawn(ours["console"].fileno(), use_poll=True)
        self._reader = threading.Thread(target=self._drain_console, daemon=True)
        resources.callback(self._stop)
        self._monitor = QEMUMonitorProtocol(ours["monitor"])
        resources.callback(self._close_monitor)
        self._monitor.settimeout(_DEADLINE)

    def await_console(self, text: str, deadline: float) -> None:
        """Only before `await_running`, which hands the console to the thread that logs it."""
        self._console.logfile_read = self._log_file
        try:
            self._console.expect_exact(text, timeout=deadline)
        except pexpect.EOF:
            raise LinkError("the guest did not boot") from None
        except pexpect.TIMEOUT:
            raise LinkError(f"the guest did not print {text!r} within {deadline:g} s") from None
        finally:
            self._console.logfile_read = None

    def _attach(self) -> None:
        self._reader.start()
        self._monitor.connect()
        self._command(
            "migrate-set-capabilities",
            capabilities=[{"capability": "x-ignore-shared", "state": True}],
        )

    def await_running(self) -> None:
        self._attach()
        self._await_status("query-status", "running")

    def save(self, name: str) -> None:
        """Write all of the machine but its memory to a file in QEMU's folder."""
        self._command("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        self._command("migrate", uri=f"exec:cat >{name}.draft && mv {name}.draft {name}")
        self._await_status("query-migrate", "completed")
        # QEMU is done once the pipe has the last byte, whether or not `cat` can write it.
        deadline = time.monotonic() + _DEADLINE
        while not (self._folder / name).exists():
            if time.monotonic() > deadline:
                raise LinkError("the guest's state could not be written")
            time.sleep(0.002)

    def restore(self, name: str) -> None:
        self._attach()
        self._command("migrate-incoming", uri=f"exec:cat {name}")
        self._await_status("query-status", "running")

    def last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        lines = self._log.read_bytes()[-16384:].decode(errors="replace").strip().splitlines()
        telling = next(
            (line for line in lines if "Kernel panic" in line), lines[-1] if lines else None
        )
        state = "still runs" if self._process.returncode is None else "has stopped"
        return (
            f"QEMU {state}"
            + (f" and said {telling.strip()!r}" if telling else "")
            + f"; see {self._log}"
        )

    def _command(self, name: str, **arguments: object) -> Any:
        return self._monitor.cmd(name, **arguments)

    def _await_status(self, query: str, wanted: str) -> None:
        deadline = time.monotonic() + _DEADLINE
        while (status := self._command(query).get("status")) != wanted:
            if status == "failed" or time.monotonic() > deadline:
                raise LinkError(f"the guest is {status}, not {wanted}")
            time.sleep(0.002)

    def _drain_console(self) -> None:
        """A console that nobody reads blocks QEMU."""
        with contextlib.suppress(pexpect.EOF, OSError):
            while True:
                data: Any = self._console.read_nonblocking(
                    1 << 16, timeout=None
                )  # bytes, though typed as text
                if self._log_file.tell() < _LARGEST_LOG:
                    self._log_file.write(data)

    def _close_monitor(self) -> None:
        with contextlib.suppress(QMPError, OSError, EOFError):  # QEMU may have gone already
            self._monitor.close()

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait(_DEADLINE)
        if self._reader.is_alive():
            self._reader.join(_DEADLINE)


@contextlib.contextmanager
def running_guest(command: Sequence[str], folder: Path, log: Path) -> Iterator[Guest]:
    """The command may use the character device `link`. A failure to reach the guest comes out with its last words."""
    with contextlib.ExitStack() as resources:
        guest = Guest(command, folder, log, resources)
        try:
            yield guest
        except (LinkError, QMPError) as error:
            raise LinkError(f"{error}; {guest.last_words()}") from None
