"""The bench's own speed beside labgrid's, on the same kernel, userland and emulated CPU, in one run."""

import contextlib
import os
import random
import socket
import subprocess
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
from hilbench._targets.board import BoardTarget
from hilbench._targets.lab import BoardSettings
from hilbench_images.image import build_image, make_disk
from hilbench_images.recipe import shipped_recipe

_GUESTS, _COMMANDS, _DEPLOYS = 3, 30, 5


def _seconds(work: Callable[[], object], times: int = 1) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(time.perf_counter() - began)
    return median(taken)


def _new_file(folder: Path) -> None:
    """Never the same bytes twice, so that no cache can help."""
    (folder / "model.bin").write_bytes(random.randbytes(8 * MIB))


def _our_command(probe: Probe) -> None:
    script = Script(".", 30)
    script.spawn(["true"], {})
    script.await_exit()
    assert probe.run(script).exit_code == 0


def _ours(probe: Probe, folder: Path) -> tuple[float, float]:
    deploys = []
    for _ in range(_DEPLOYS):
        _new_file(folder)
        deploys.append(_seconds(lambda: Payload(folder / "model.bin").deploy(probe, "subject")))
    return _seconds(lambda: _our_command(probe), _COMMANDS), median(deploys)


@contextlib.contextmanager
def _labgrid_guest(folder: Path, port: int) -> Iterator[Any]:
    image = build_image(shipped_recipe("armv7"), {})
    make_disk(folder / "disk", 1 << 30)
    devices = f"-smp 2 -initrd {image.initramfs} -drive if=none,id=disk,format=raw,cache=unsafe,file={folder}/disk"
    devices += f" -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"
    devices += " -device virtio-net-device,netdev=net -device virtio-blk-device,drive=disk"
    machine = {
        "qemu_bin": "qemu",
        "machine": "virt,highmem=off",
        "cpu": "cortex-a7",
        "memory": "512M",
    }
    drivers = {
        "QEMUDriver": machine
        | {"kernel": "kernel", "boot_args": "console=ttyAMA0 loglevel=5", "extra_args": devices},
        "ShellDriver": {"prompt": "/root # ", "login_prompt": "login: ", "username": "root"},
        "SSHDriver": {},
    }
    resources = {"NetworkService": {"address": "127.0.0.1", "port": port, "username": "root"}}
    files = {"tools": {"qemu": "qemu-system-arm"}, "images": {"kernel": str(image.kernel)}}
    described = {"targets": {"main": {"resources": resources, "drivers": drivers}}} | files
    (folder / "labgrid.yaml").write_text(yaml.safe_dump(described, sort_keys=False))
    environment = Environment(str(folder / "labgrid.yaml"))
    try:
        yield environment.get_target()
    finally:
        environment.cleanup()


def _boot(guest: Any) -> None:
    guest.get_driver("QEMUDriver").on()
    guest.get_driver("ShellDriver").run_check("true")


def speed(folder: Path) -> Iterator[Row]:
    os.environ["XDG_STATE_HOME"] = str(folder)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    target, fresh, boots = find_target("qemu-a7"), [], []
    for _ in range(1 + _GUESTS):  # the first may have to make the snapshot
        began = time.perf_counter()
        with target.session(folder) as probe:
            _our_command(probe)
            fresh.append(time.perf_counter() - began)
    with target.session(folder) as probe:
        ours = {"qemu-a7": _ours(probe, folder)}
    with contextlib.ExitStack() as running:
        for _ in range(_GUESTS):
            running.close()
            guest = running.enter_context(_labgrid_guest(folder, port))
            boots.append(_seconds(partial(_boot, guest)))
        ssh = guest.get_driver("SSHDriver")
        drivers = {"console": guest.get_driver("ShellDriver"), "SSH": ssh}
        commands = {
            name: _seconds(partial(driver.run_check, "true"), _COMMANDS)
            for name, driver in drivers.items()
        }

        def put() -> (
            None
        ):  # the guest has no scp, so this is `cat` over labgrid's own master connection
            with (folder / "model.bin").open("rb") as file:
                command = [
                    "ssh",
                    *ssh.ssh_prefix,
                    "-p",
                    str(port),
                    "root@127.0.0.1",
                    "cat >/data/model-$$.bin",
                ]
                subprocess.run(command, stdin=file, check=True, timeout=600)

        deploy = _seconds(put, _DEPLOYS)
        for client in ("paramiko", "system"):
            address = {
                "host": "127.0.0.1",
                "port": port,
                "user": "root",
                "client": client,
                "host_key": "any",
            }
            board = BoardTarget(
                client, BoardSettings.model_validate({"ssh": address | {"config": os.devnull}})
            )
            with contextlib.closing(board), board.session(folder) as probe:
                ours[f"SSH by {client}"] = _ours(probe, folder)

    def row(label: str, mine: float, theirs: float) -> Row:
        return label, f"{mine * 1e3:,.1f}", f"{theirs * 1e3:,.1f}", f"{theirs / mine:.1f}"

    yield "median ms", "hilbench", "labgrid", "times faster"
    yield row("a fresh guest and one command", median(fresh[1:]), median(boots))
    for way, (command, sending) in ours.items():
        for driver in drivers if way == "qemu-a7" else ["SSH"]:
            yield row(f"{way}: a command, beside labgrid's {driver}", command, commands[driver])
        yield row(f"{way}: 8 MiB", sending, deploy)


if __name__ == "__main__":
    run_parts([speed])
