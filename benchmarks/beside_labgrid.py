"""The bench's speed beside labgrid's, on the same kernel, userland and emulated CPU, in one run."""

import contextlib
import os
import random
import socket
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import yaml
from _common import MIB, Row, run_parts
from labgrid import Environment

from hilbench._probe.client import Probe
from hilbench._probe.script import Script
from hilbench._subject.payload import Payload
from hilbench._targets import find_target
from hilbench._targets.base import Target
from hilbench._targets.board import BoardTarget
from hilbench._targets.lab import BoardSettings
from hilbench_base.architectures import EMULATIONS
from hilbench_base.processes import start_program, wait_or_kill
from hilbench_images.image import build_image, make_disk
from hilbench_images.recipe import shipped_recipe

# How many times each is timed.
_GUESTS = 3
_COMMANDS = 30
_UPLOADS = 5
_SSH_UPLOADS = 41

_CLIENTS = {"SSH by the default client": None, "SSH by paramiko": "paramiko"}
_UPLOAD_TIMEOUT = 600  # seconds


def _median_seconds(work: Callable[[], object], times: int = 1) -> float:
    durations = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        durations.append(time.perf_counter() - began)
    return median(durations)


def _our_command(probe: Probe) -> None:
    script = Script(".", 30)
    script.spawn(["true"], {})
    script.await_exit()
    assert probe.run(script).exit_code == 0


def _our_upload(probe: Probe, model: Path) -> float:
    return _median_seconds(lambda: Payload(model).deploy(probe, "subject"))


def _our_uploads(target: Target, folder: Path) -> float:
    model = folder / "model.bin"
    uploads = []
    with target.session(folder) as probe:
        for _ in range(_UPLOADS):
            model.write_bytes(random.randbytes(8 * MIB))  # new each time, so no cache can help
            uploads.append(_our_upload(probe, model))
    return median(uploads)


def _our_commands(target: Target, folder: Path) -> float:
    with target.session(folder) as probe:
        return _median_seconds(partial(_our_command, probe), _COMMANDS)


def _our_fresh_guest(target: Target, folder: Path) -> float:
    durations = []
    for _ in range(1 + _GUESTS):
        began = time.perf_counter()
        with target.session(folder) as probe:
            _our_command(probe)
            durations.append(time.perf_counter() - began)
    return median(durations[1:])  # the first may have had to make the snapshot


def _our_ssh_board(client: str | None, port: int) -> Target:
    ssh = {
        "host": "127.0.0.1",
        "port": port,
        "user": "root",
        "client": client,
        "host_key": "any",
        "config": os.devnull,
    }
    return BoardTarget("board", BoardSettings.model_validate({"ssh": ssh}))


@contextlib.contextmanager
def _labgrid_guest(folder: Path, port: int) -> Iterator[Any]:
    """labgrid's own QEMUDriver starts it, since that is part of what is timed."""
    emulation = EMULATIONS["armv7"]
    image = build_image(shipped_recipe("armv7"), {})
    make_disk(folder / "disk", 1 << 30)
    qemu = {
        "qemu_bin": "qemu",
        "machine": emulation.machine,
        "cpu": "cortex-a7",
        "memory": "512M",
        "kernel": "kernel",
        "boot_args": f"console={emulation.console} loglevel=5",
        "extra_args": (
            f"-smp 2 -initrd {image.initramfs}"
            f" -drive if=none,id=disk,format=raw,cache=unsafe,file={folder}/disk"
            f" -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"
            " -device virtio-net-device,netdev=net -device virtio-blk-device,drive=disk"
        ),
    }
    drivers = {
        "QEMUDriver": qemu,
        "ShellDriver": {"prompt": "/root # ", "login_prompt": "login: ", "username": "root"},
        "SSHDriver": {},
    }
    resources = {"NetworkService": {"address": "127.0.0.1", "port": port, "username": "root"}}
    config = {
        "targets": {"main": {"resources": resources, "drivers": drivers}},
        "tools": {"qemu": emulation.program},
        "images": {"kernel": str(image.kernel)},
    }
    (folder / "labgrid.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    environment = Environment(str(folder / "labgrid.yaml"))
    try:
        yield environment.get_target()
    finally:
        environment.cleanup()


def _labgrid_boot(guest: Any) -> None:
    guest.get_driver("QEMUDriver").on()
    guest.get_driver("ShellDriver").run_check("true")


def _labgrid_command(driver: Any) -> float:
    return _median_seconds(partial(driver.run_check, "true"), _COMMANDS)


def _labgrid_upload(ssh_driver: Any, port: int, model: Path) -> None:
    """The guest has no scp, so this is `cat` over labgrid's own master connection."""
    ssh = ["ssh", *ssh_driver.ssh_prefix, "-p", str(port), "root@127.0.0.1"]
    with model.open("rb") as file:
        process = start_program([*ssh, "cat >/data/model-$$.bin"], stdin=file)
    wait_or_kill(process, _UPLOAD_TIMEOUT)
    assert process.returncode == 0


def _row(label: str, ours: float, theirs: float, digits: int = 1) -> Row:
    return label, f"{ours * 1e3:,.1f}", f"{theirs * 1e3:,.1f}", f"{theirs / ours:.{digits}f}"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def speed(folder: Path) -> Iterator[Row]:
    os.environ["XDG_STATE_HOME"] = str(folder)
    port = _free_port()
    target = find_target("qemu-a7")
    fresh_guest = _our_fresh_guest(target, folder)
    our_upload = _our_uploads(target, folder)
    commands = {"qemu-a7": _our_commands(target, folder)}

    boots = []
    with contextlib.ExitStack() as running:
        for _ in range(_GUESTS):  # the last is left running
            running.close()
            guest = running.enter_context(_labgrid_guest(folder, port))
            boots.append(_median_seconds(partial(_labgrid_boot, guest)))
        ssh_driver = guest.get_driver("SSHDriver")
        console_command = _labgrid_command(guest.get_driver("ShellDriver"))
        ssh_command = _labgrid_command(ssh_driver)
        for way, client in _CLIENTS.items():
            with contextlib.closing(_our_ssh_board(client, port)) as board:
                commands[way] = _our_commands(board, folder)
        send_model = partial(_labgrid_upload, ssh_driver, port, folder / "model.bin")
        upload = _median_seconds(send_model, _UPLOADS)

    yield "median ms", "hilbench", "labgrid", "times faster"
    yield _row("a fresh guest and one command", fresh_guest, median(boots))
    yield _row("qemu-a7: 8 MiB", our_upload, upload)
    yield _row("qemu-a7: a command, beside labgrid's console", commands["qemu-a7"], console_command)
    for way, command in commands.items():
        yield _row(f"{way}: a command, beside labgrid's SSH", command, ssh_command)


def ssh_uploads(folder: Path) -> Iterator[Row]:
    """The ways take turns in a shuffled order, and each finds the guest's disk empty and idle."""
    os.environ["XDG_STATE_HOME"] = str(folder)
    port = _free_port()
    model = folder / "model.bin"
    times: dict[str, list[float]] = {way: [] for way in ["labgrid", *_CLIENTS]}
    chance = random.Random(0)
    with _labgrid_guest(folder, port) as guest:
        _labgrid_boot(guest)
        ssh_driver = guest.get_driver("SSHDriver")

        def upload(way: str) -> float:
            if way == "labgrid":
                return _median_seconds(partial(_labgrid_upload, ssh_driver, port, model))
            board = _our_ssh_board(_CLIENTS[way], port)
            with contextlib.closing(board), board.session(folder) as probe:
                return _our_upload(probe, model)

        for _ in range(_SSH_UPLOADS):
            for way in chance.sample(list(times), len(times)):
                model.write_bytes(random.randbytes(8 * MIB))
                ssh_driver.run_check("find /data -type f -size +8000k -exec rm {} + && sync")
                times[way].append(upload(way))
    theirs = median(times.pop("labgrid"))
    yield "8 MiB, median ms", "hilbench", "labgrid", "times faster"
    for way, ours in times.items():
        yield _row(way, median(ours), theirs, digits=2)


if __name__ == "__main__":
    run_parts([speed, ssh_uploads])
