"""From a shell to a running probe.

A small loader is typed in with `printf`, and it fetches the probe in checksummed frames.

The shell commands are terse because a console may be slow, and may cut a long line. Each leaves its
answer in `r` (see `Shell.ask`), and is safe to run twice. They share these variables:

    a   the loader's bytes, as a format for printf
    k   how many of those bytes have been typed
    d   the folder that is being tried
    f   the loader's path in it
"""

import re
import secrets
import time
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from hilbench._probe import frames
from hilbench._probe.link import FragmentSizer, LinkError
from hilbench._probe.program import loader_program, probe_program
from hilbench._probe.upload_progress import UploadProgress
from hilbench._targets.discovery import arch_of
from hilbench._transports.console import PROBE_ENDED
from hilbench._transports.shell import Shell
from hilbench_base.architectures import ARCHITECTURES, Arch
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError

_LOADER_BYTES_PER_LINE = 48
_ANDROID_FOLDER = "/data/local/tmp"  # the only one in which its shell may write and run a program

# A board may have no `id`. Of the fields after "Uid:", the first is the real user id.
_GET_USER_ID = 'while read -r u v w;do [ "$u" = Uid: ]&&r=$v;done </proc/self/status'

# Writes the loader to $f and runs it. Before each step `r` is set to what its failure would mean,
# and after the last it is the loader's exit code.
_TRY_FOLDER = (
    'r=missing;[ -d "$d" ]'
    # `true`, since a shell exits when the redirection of a special built-in such as `:` fails.
    '&&r=closed&&(umask 77;true >"$f")'
    '&&r=full&&printf "$a" >"$f"'
    '&&r=chmod&&chmod 700 "$f"'
    '&&{ "$f";r=$?;};'
    # A file that vanished before chmod counts as one that vanished before it ran.
    '[ $r = chmod ]&&[ ! -e "$f" ]&&r=127;'
    '[ $r = 0 ]||rm -f "$f"'
)
_FOLDER_PROBLEMS = {
    "missing": "does not exist",
    "closed": "is read-only",
    "full": "is full",
    "126": "is noexec",
}
_NOT_FOUND = "127"  # the shell's exit code

# With no arguments the loader exits with 0, so any other code is sudo's. -n never asks a password.
_TRY_SUDO = 'sudo -n "$f";r=$?;[ $r = 0 ]||rm -f "$f"'

_LOADER_PROGRESS = re.compile(rb"#=([0-9a-f]{8});")  # how many of the probe's bytes it has
_LOADER_EXIT = re.compile(PROBE_ENDED.encode() + rb" (\d+)\s")
_PROBE_FRAME = re.compile(b"\n" + frames.FROM_PROBE)
_NO_SPACE = b"28"  # the loader's exit code, ENOSPC


class StartedProbe(NamedTuple):
    """What was learnt of a board while its probe was started."""

    arch: Arch
    folders: Sequence[str]  # where a work folder might be


def no_work_folder(causes: Sequence[str]) -> BenchError:
    return BenchError(f"no usable work folder ({', '.join(causes)}); set workdir in the lab file")


def start_probe(
    shell: Shell, arch: Arch | None, folders: Sequence[str], *, sudo: bool
) -> StartedProbe:
    """Leaves a probe at the far end of the shell's stream. What is not given is discovered."""
    arch = arch or arch_of(shell.ask(_machine_command()))
    folders = folders or _default_folders(shell)
    probe_path = probe_program(arch)
    loader_name = f"/hilbench-boot-{secrets.token_hex(4)}"
    _type_loader(shell, loader_program(arch).read_bytes())
    _write_loader(shell, folders, loader_name, arch)
    if sudo and shell.ask(_TRY_SUDO) != "0":
        raise BenchError(
            "sudo is missing, or wants a password; give this user NOPASSWD, or log in as root"
        )

    user_id = "0" if sudo else _quoted(shell.ask(_GET_USER_ID))
    cached_name = f"/hilbench-cache-{user_id}/{file_sha256(probe_path)}"
    probe = probe_path.read_bytes()
    # The folders become "$@", which keeps the next line short.
    shell.ask(f"set -- {' '.join(map(_quoted, folders))}")
    loader = 'sudo -n "$f"' if sudo else '"$f"'
    arguments = f'{len(probe):x} {zlib.crc32(probe):x} {cached_name} {loader_name}p "$@"'
    # When the probe ends, the shell says so. It must not take the rest of an upload for commands,
    # so it exits, or on a terminal leaves its loop.
    leave = "break" if shell.settings.through_terminal else "exit"
    launch = f"{loader} {arguments};echo {PROBE_ENDED} $?;{leave}"
    if not _upload_probe(shell, launch, probe):
        raise no_work_folder([f"none of {', '.join(folders)} has room for the probe"])
    return StartedProbe(arch, folders)


def _machine_command() -> str:
    """Asks `uname -m`. On a board with no uname, /proc/cpuinfo tells what it would have said."""
    cases = "".join(
        f"{architecture.cpuinfo_pattern})r={architecture.uname_machines[0]};;"
        for architecture in ARCHITECTURES.values()
    )
    return f"r=$(uname -m)||case $(cat /proc/cpuinfo) in {cases}esac"


def _default_folders(shell: Shell) -> list[str]:
    folders = ["/var/tmp", "/data"]
    if shell.ask(f"[ -d {_ANDROID_FOLDER} ]&&r=yes"):
        folders.insert(0, _ANDROID_FOLDER)
    home = shell.ask("r=$HOME")
    if home.startswith("/") and home != "/":
        folders.append(home)
    folders += ["/tmp", "/run", "/dev/shm"]
    return list(dict.fromkeys(folders))


def _printf_format(data: bytes) -> str:
    """Letters and slashes stand for themselves, and every other byte is an octal escape."""
    return re.sub(rb"[^A-Za-z/]", lambda match: b"\\%o" % match[0][0], data).decode()


def _quoted(text: str) -> str:
    """One word for the shell. It is in ASCII, whose length every shell counts alike."""
    if re.fullmatch(r"[\w/.-]+", text, re.ASCII):
        return text
    return f"\"$(printf '{_printf_format(text.encode())}')\""


def _type_loader(shell: Shell, loader: bytes) -> None:
    """Builds up the variable `a`. A line checks `k` first, so one that is repeated adds nothing."""
    step = _LOADER_BYTES_PER_LINE if shell.settings.through_terminal else len(loader)
    shell.ask("a=;k=0")
    progress = UploadProgress("the probe's loader", len(loader))
    for offset in range(0, len(loader), step):
        piece = _printf_format(loader[offset : offset + step])
        shell.ask(f"[ $k = {offset} ]&&a=$a'{piece}'&&k={offset + step}")
        progress.sent(step)


def _write_loader(shell: Shell, folders: Sequence[str], name: str, arch: Arch) -> None:
    """Writes it in the first folder that will run it, and leaves its path in the variable `f`."""
    causes = []
    for folder in folders:
        shell.ask(f"d={_quoted(folder)};f=$d{name}")
        status = shell.ask(_TRY_FOLDER)
        if status == "0":
            return
        if status == _NOT_FOUND:  # a probe that cleaned up took it for a leftover
            raise LinkError("the loader was removed before it ran")
        if status == "chmod":
            causes.append(f"chmod fails in {folder}")
        elif status in _FOLDER_PROBLEMS:
            causes.append(f"{folder} {_FOLDER_PROBLEMS[status]}")
        else:
            causes.append(f"{folder} does not run a program for {arch}")
    raise no_work_folder(causes)


def _upload_probe(shell: Shell, launch: str, probe: bytes) -> bool:
    """Launches the loader, and sends it the probe. False if it has nowhere to write that."""
    settings = shell.settings
    fragments = FragmentSizer(settings.fragment)
    received: int | None = None  # the loader's count of bytes; None until it first reports
    last_progress = time.monotonic()
    overdue = 0  # answers that were given up on, and may yet come
    is_waiting = False
    progress = UploadProgress("the probe", len(probe))

    def send(offset: int, size: int) -> None:
        # To the loader, a frame's session is the offset of its payload.
        frame = frames.Frame(offset, 0, 0, probe[offset : offset + size])
        through_terminal = settings.through_terminal
        shell.write(frames.encode(frames.TO_PROBE, frame, through_terminal=through_terminal))

    shell.send_command(launch)
    while received != len(probe):
        if time.monotonic() - last_progress > settings.deadline:
            raise LinkError(f"the probe's upload made no progress for {settings.deadline:g} s")
        if received is not None and not is_waiting:
            send(received, fragments.size)
        answer = shell.expect([_LOADER_PROGRESS, _LOADER_EXIT, _PROBE_FRAME], shell.answer_timeout)
        if answer and answer.re is _PROBE_FRAME:  # the last report was lost, and the probe runs
            return True
        if answer and answer.re is _LOADER_EXIT:
            if answer[1] == _NO_SPACE:
                return False
            raise LinkError(f"the loader exited with {answer[1].decode()}")
        reported = int(answer[1], 16) if answer else received
        # On a busy host an answer is only late, and its frame is answered twice. Taking the second
        # answer for a loss would send every later frame twice too, and shrink them to nothing.
        if not answer:
            overdue = 0 if is_waiting else overdue + 1
        is_waiting = bool(answer) and reported == received and overdue > 0
        if is_waiting:
            overdue -= 1
            continue
        fragments.adjust(arrived=reported != received)
        if reported is not None and reported != received:
            if received is None:
                progress.reused(reported)
            else:
                progress.sent(reported - received)
            received = reported
            last_progress = time.monotonic()
        elif received is None and settings.is_lossy:
            # Either the command or the first report was lost. An empty frame draws a new report.
            shell.send_command(launch)
            send(0, 0)
    return True
