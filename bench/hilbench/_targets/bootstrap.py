"""From a shell to a running probe: a small loader is typed in, and it fetches the probe in checksummed frames."""

import re
import secrets
import time
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from hilbench._probe import frames
from hilbench._probe.link import FragmentSizer, LinkError
from hilbench._probe.program import loader_program, probe_program
from hilbench._targets.discovery import arch_of
from hilbench._transports.console import PROBE_ENDED
from hilbench._transports.shell import Shell
from hilbench_base.architectures import Arch
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError

_BYTES_PER_LINE = 48
_MACHINE = "r=$(uname -m)||case $(cat /proc/cpuinfo) in *vendor_id*)r=x86_64;;*ture:?7*)r=armv7l;;*ture:?8*)r=aarch64;;esac"
_USER_ID = 'while read -r u v w;do [ "$u" = Uid: ]&&r=$v;done </proc/self/status'
# `true`, since a shell exits when the redirection of a special built-in such as `:` fails.
_TRY_FOLDER = (
    'r=missing;[ -d "$d" ]&&r=closed&&(umask 77;true >"$f")&&r=full&&printf "$a" >"$f"&&r=chmod&&chmod 700 "$f"'
    '&&{ "$f";r=$?;};[ $r = chmod ]&&[ ! -e "$f" ]&&r=127;[ $r = 0 ]||rm -f "$f"'
)
_CAUSES = {
    "missing": "does not exist",
    "closed": "is read-only",
    "full": "is full",
    "126": "is noexec",
}
_LOADER_SAYS = [
    re.compile(rb"#=([0-9a-f]{8});"),
    re.compile(PROBE_ENDED.encode() + rb" (\d+)\s"),
    re.compile(rb"\n#<"),
]
_NO_ROOM = b"28"


class Started(NamedTuple):
    arch: Arch
    folders: Sequence[str]  # where a work folder might be


def no_work_folder(causes: Sequence[str]) -> BenchError:
    return BenchError(f"no usable work folder ({', '.join(causes)}); set workdir in the lab file")


def _for_printf(data: bytes) -> str:
    return "".join(
        chr(byte) if bytes([byte]).isalpha() or byte == ord("/") else f"\\{byte:o}" for byte in data
    )


def _quoted(text: str) -> str:
    """In ASCII, whose length every shell counts alike."""
    return (
        text
        if re.fullmatch(r"[\w/.-]+", text, re.ASCII)
        else f"\"$(printf '{_for_printf(text.encode())}')\""
    )


def start_probe(shell: Shell, arch: Arch | None, folders: Sequence[str], *, sudo: bool) -> Started:
    arch = arch or arch_of(shell.ask(_MACHINE))
    if not folders:
        home = [home] if (home := shell.ask("r=$HOME")).startswith("/") and home != "/" else []
        folders = list(dict.fromkeys(["/var/tmp", "/data", *home, "/tmp", "/run", "/dev/shm"]))
    path, name = probe_program(arch), f"/hilbench-boot-{secrets.token_hex(4)}"
    _type_in(shell, loader_program(arch).read_bytes())
    _write_loader(shell, folders, name, arch)
    if sudo and shell.ask('sudo -n "$f";r=$?;[ $r = 0 ]||rm -f "$f"') != "0":
        raise BenchError(
            "sudo is missing, or wants a password; give this user NOPASSWD, or log in as root"
        )
    cached = f"/hilbench-cache-{0 if sudo else _quoted(shell.ask(_USER_ID))}/{file_sha256(path)}"
    probe = path.read_bytes()
    shell.ask(f"set -- {' '.join(map(_quoted, folders))}")
    launch = f'{"sudo -n " * sudo}"$f" {len(probe):x} {zlib.crc32(probe):x} {cached} {name}p "$@"'
    if not _send_probe(shell, f"{launch};echo {PROBE_ENDED} $?;break", probe):
        raise no_work_folder([f"none of {', '.join(folders)} has room for the probe"])
    return Started(arch, folders)


def _type_in(shell: Shell, loader: bytes) -> None:
    """Into the variable `a`. A line that is typed again adds nothing."""
    step = _BYTES_PER_LINE if shell.terms.through_terminal else len(loader)
    shell.ask("a=;k=0")
    for at in range(0, len(loader), step):
        shell.ask(f"[ $k = {at} ]&&a=$a'{_for_printf(loader[at : at + step])}'&&k={at + step}")


def _write_loader(shell: Shell, folders: Sequence[str], name: str, arch: Arch) -> None:
    """Leaves its path in the variable `f`."""
    causes = []
    for folder in folders:
        shell.ask(f"d={_quoted(folder)};f=$d{name}")
        outcome = shell.ask(_TRY_FOLDER)
        if outcome == "0":
            return
        if outcome == "127":  # a probe that cleaned up took it for a leftover
            raise LinkError("the loader was removed before it ran")
        if outcome == "chmod":
            causes.append(f"chmod fails in {folder}")
        else:
            causes.append(f"{folder} {_CAUSES.get(outcome, f'does not run a program for {arch}')}")
    raise no_work_folder(causes)


def _send_probe(shell: Shell, launch: str, probe: bytes) -> bool:
    """False if the loader has nowhere to write it."""
    terms = shell.terms
    pace, held, progressed = FragmentSizer(terms.fragment), None, time.monotonic()

    def send(offset: int, size: int) -> None:
        frame = frames.Frame(offset, 0, 0, probe[offset : offset + size])
        shell.write(frames.encode(frames.TO_PROBE, frame, through_terminal=terms.through_terminal))

    shell.type(launch)
    while held != len(probe):
        if time.monotonic() - progressed > terms.deadline:
            raise LinkError(f"the probe's upload made no progress for {terms.deadline:g} s")
        if held is not None:
            send(held, pace.size)
        said = shell.expect(_LOADER_SAYS, shell.patience)
        if said and said.re is _LOADER_SAYS[2]:  # the last report was lost, and this is the probe
            return True
        if said and said.re is _LOADER_SAYS[1]:
            if said[1] == _NO_ROOM:
                return False
            raise LinkError(f"the loader exited with {said[1].decode()}")
        reported = int(said[1], 16) if said else held
        pace.note(arrived=reported != held)
        if reported != held:
            held, progressed = reported, time.monotonic()
        elif held is None and terms.resend:
            shell.type(launch)
            send(0, 0)
    return True
