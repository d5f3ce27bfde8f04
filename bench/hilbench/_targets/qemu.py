"""The bench's own guest. It boots once; every session is then a fresh copy of that moment."""

import contextlib
import functools
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hilbench._probe.client import Probe
from hilbench._probe.link import Link
from hilbench._probe.program import probe_program
from hilbench._probe.script import Script
from hilbench._targets.base import BOARD_WIDE, OUR_QEMU, Target
from hilbench._targets.guest import running_guest
from hilbench_base.architectures import Arch
from hilbench_base.cache import cached, content_key
from hilbench_base.processes import find_program, tool_output
from hilbench_images.image import Image, build_image, make_disk
from hilbench_images.recipe import shipped_recipe

_log = logging.getLogger("hilbench")

PACKAGE = "qemu-system-arm"  # Debian's, which has both programs
PROGRAMS: dict[Arch, str] = {"armv7": "qemu-system-arm", "aarch64": "qemu-system-aarch64"}
_DISK_SIZE = 4 << 30
_BOOT_DEADLINE = 300
# What is turned off costs an emulator dearly, and protects nothing in a guest that is thrown away.
_KERNEL_OPTIONS = "console=ttyAMA0 loglevel=5 panic=-1 psi=0 audit=0 lsm=capability init_on_alloc=0 hardened_usercopy=off"
# Paths are relative to the snapshot's folder, so that no comma or space in the cache's path needs quoting.
_MACHINE = [
    *(
        "-M",
        "virt,highmem=off,memory-backend=ram",
        "-m",
        "512",
        "-nodefaults",
        "-no-user-config",
        "-display",
        "none",
    ),
    *("-nic", "none", "-no-reboot"),
    *("-kernel", "kernel", "-initrd", "initramfs", "-append", _KERNEL_OPTIONS),
    *("-device", "virtio-serial-device", "-device", "virtserialport,chardev=link,nr=1"),
    *("-device", "virtio-blk-device,drive=disk"),
]
_DRIVE = "if=none,id=disk,file=disk,format=raw,cache=unsafe"
# The booting guest writes its memory to a file. Each later one maps that copy-on-write, so restoring reads none of it.
_MEMORY = "memory-backend-file,id=ram,size=512M,mem-path=memory,share="


def qemu_version(arch: Arch) -> str:
    return tool_output(PROGRAMS[arch], PACKAGE, ["--version"]).partition("\n")[0]


class QemuTarget(Target):
    workdirs = ("/data",)
    emulator = OUR_QEMU
    allowed = BOARD_WIDE

    def __init__(self, name: str, cpu: str, *, arch: Arch = "armv7", exact: bool = False) -> None:
        self.name = name
        self._arch = arch
        self._pid: int | None = None
        self.clock = "instructions" if exact else "host"
        # Two cores do not boot on the instruction clock.
        timing = ["-smp", "1", "-icount", "shift=0,sleep=off"] if exact else ["-smp", "2"]
        self._options = [*_MACHINE, "-cpu", cpu, *timing]

    def open(self) -> None:
        self._command()

    def arch(self) -> Arch:
        return self._arch

    def emulator_pid(self) -> int | None:
        return self._pid

    @contextlib.contextmanager
    def connect(self, logs: Path) -> Iterator[Probe]:
        snapshot = self._snapshot(logs)
        # With snapshot=on, writes go to a temporary file that has no name.
        command = self._command(
            "-drive", f"{_DRIVE},snapshot=on", "-object", f"{_MEMORY}off", "-incoming", "defer"
        )
        with running_guest(command, snapshot, logs / "console.log") as guest:
            self._pid = guest.pid
            guest.restore("state")
            probe = Probe(Link(guest.link), is_near=True)
            probe.reseed()
            yield probe

    def provenance(self) -> dict[str, Any]:
        return {"qemu": self._version, "qemu_options": self._options, "image": self._image.manifest}

    def _command(self, *options: str) -> list[str]:
        return [find_program(PROGRAMS[self._arch], PACKAGE), *self._options, *options]

    @functools.cached_property
    def _version(self) -> str:
        return qemu_version(self._arch)

    @functools.cached_property
    def _image(self) -> Image:
        return build_image(
            shipped_recipe(self._arch), {"hilbench-probe": probe_program(self._arch)}
        )

    def _snapshot(self, logs: Path) -> Path:
        key = content_key(self._version, self._image.folder.name, _DRIVE, *self._options)
        return cached("snapshots", key, lambda folder: self._boot(folder, logs))

    def _boot(self, folder: Path, logs: Path) -> None:
        _log.info("booting %s (first use only)", self.name)
        shutil.copy(self._image.kernel, folder)
        shutil.copy(self._image.initramfs, folder)
        make_disk(folder / "disk", _DISK_SIZE)
        with running_guest(
            self._command("-drive", _DRIVE, "-object", f"{_MEMORY}on"), folder, logs / "boot.log"
        ) as guest:
            guest.await_console("hilbench: guest is up", _BOOT_DEADLINE)
            guest.await_running()
            self._settle(
                Probe(Link(guest.link))
            )  # which also lifts the lease on the probe's first wait
            guest.save("state")

    def _settle(self, probe: Probe) -> None:
        """Whatever the kernel does on first use, or soon after it boots, would otherwise be done in every scenario."""
        probe.open_workdir(self.workdirs)
        script = Script(".", _BOOT_DEADLINE, virtual=self.clock == "instructions")
        script.spawn(["sh", "-c", "cp /bin/busybox . && sync && sleep 1"], {})
        script.await_exit()
        probe.run(script)
        probe.reset()
