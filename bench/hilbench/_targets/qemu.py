"""The bench's own guest. It boots once; every session is then a fresh copy of that moment."""

import contextlib
import functools
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hilbench._probe.client import Probe
from hilbench._probe.link import Link
from hilbench._probe.power import DisposableKernel
from hilbench._probe.program import probe_program
from hilbench._probe.roots import Root
from hilbench._probe.script import Script
from hilbench._targets.base import BOARD_WIDE_FAULTS, STARTED_IN_QEMU, Target
from hilbench._targets.guest import RunningGuest, running_guest
from hilbench._targets.root_disk import ROOT_DEVICE, root_drive
from hilbench_base.architectures import EMULATIONS, Arch, Emulation, Guest
from hilbench_base.cache import cached, content_key
from hilbench_images.image import Image, build_image, make_disk
from hilbench_images.qemu import qemu_program, qemu_version
from hilbench_images.recipe import Recipe, shipped_recipe

_log = logging.getLogger("hilbench")

_DISK_SIZE = 4 << 30  # bytes
MEMORY_FILE = "memory"  # in QEMU's folder
# For the bench's files and its link's buffers, which would not take a board's RAM.
OWN_MEMORY = 18 << 20  # bytes
_BOOT_TIMEOUT = 300  # seconds
# What is turned off costs an emulator dearly, and protects nothing in a guest that is thrown away.
_KERNEL_OPTIONS = (
    "loglevel=5 panic=-1 psi=0 audit=0 lsm=capability init_on_alloc=0 hardened_usercopy=off"
    # These leave a small guest's RAM to the subject.
    " cma=0 initcall_blacklist=tracer_init_tracefs"
)
# Paths are relative to the snapshot's folder, so no comma or space in the cache's needs quoting.
_DRIVE = "if=none,id=disk,file=disk,format=raw,cache=unsafe"
_ROOT_PLACE = "/data/root-disk"


def _mebibytes(guest: Guest) -> int:
    return (guest.ram + guest.extra_ram + OWN_MEMORY) >> 20


def _machine_options(emulation: Emulation, guest: Guest) -> list[str]:
    """The options that booting and restoring share. A record's provenance lists them."""
    options = [
        *("-M", f"{emulation.machine},memory-backend=ram"),
        *("-m", str(_mebibytes(guest))),
        "-nodefaults",
        "-no-user-config",
        *("-display", "none"),
        *("-nic", "none"),
        "-no-reboot",
        *("-kernel", "kernel"),
        *("-initrd", "initramfs"),
        *(
            "-append",
            " ".join([f"console={emulation.console}", _KERNEL_OPTIONS, *guest.boot_options]),
        ),
        *("-device", "virtio-serial-device"),
        *("-device", "virtserialport,chardev=link,nr=1"),
        # The disk of a subject's root is blank if there is none.
        *("-device", ROOT_DEVICE),
        *("-device", "virtio-blk-device,drive=disk,serial=hilbench-data"),
        *("-cpu", guest.cpu),
    ]
    if guest.counts_instructions:
        return [*options, "-smp", "1", "-icount", "shift=0,sleep=off"]
    return [*options, "-smp", str(guest.cores)]


class QemuTarget(Target):
    """A guest with the bench's own image: a built-in one, or one with another size of RAM."""

    workdirs = ("/data",)
    emulator = STARTED_IN_QEMU
    allowed_faults = BOARD_WIDE_FAULTS

    def __init__(self, arch: Arch, guest: Guest) -> None:
        self.name = guest.name
        self.clock = "instructions" if guest.counts_instructions else "host"
        self._arch = arch
        self._linux = guest.linux
        size = _mebibytes(guest)
        self._memory = f"memory-backend-file,id=ram,size={size}M,mem-path={MEMORY_FILE}"
        self._options = _machine_options(EMULATIONS[arch], guest)
        self._pid: int | None = None
        self._root: Root | None = None

    def open(self) -> None:
        qemu_program(self._arch)
        _ = self.recipe

    def arch(self) -> Arch:
        return self._arch

    def emulator_pid(self) -> int | None:
        return self._pid

    @contextlib.contextmanager
    def connect(self, logs: Path) -> Iterator[Probe]:
        with self._restored(logs) as (_, probe):
            yield probe

    @contextlib.contextmanager
    def _restored(
        self, logs: Path, more_options: Sequence[str] = ()
    ) -> Iterator[tuple[RunningGuest, Probe]]:
        snapshot = self._snapshot(logs)
        # It maps the saved memory copy-on-write, so restoring reads none of it. With snapshot=on,
        # writes to the disk go to a temporary file that has no name.
        options = [
            *self._options,
            *("-object", f"{self._memory},share=off"),
            *("-drive", f"{_DRIVE},snapshot=on"),
            *("-drive", root_drive(self._root)),
            *("-incoming", "defer"),
            *more_options,
        ]
        with running_guest(self._arch, options, snapshot, logs / "console.log") as guest:
            guest.restore("state")
            probe = Probe(Link(guest.link), store_files=False)
            probe.reseed()
            self._pid = guest.pid
            try:
                yield guest, probe
            finally:
                self._pid = None

    def expect_root(self, root: Root | None) -> None:
        self._root = root

    def _bring_root(self, probe: Probe) -> None:
        if self._root:
            self._root.use_disk(probe, _ROOT_PLACE)

    def power_cut_means(self) -> DisposableKernel:
        return DisposableKernel(self._image.spare_modules)

    def provenance(self) -> dict[str, Any]:
        return {"qemu": self._version, "qemu_options": self._options, "image": self._image.manifest}

    @functools.cached_property
    def recipe(self) -> Recipe:
        return shipped_recipe(self._arch, self._linux)

    @functools.cached_property
    def _version(self) -> str:
        return qemu_version(self._arch)

    @functools.cached_property
    def _image(self) -> Image:
        programs = {"hilbench-probe": probe_program(self._arch)}
        return build_image(self.recipe, programs)

    def _snapshot(self, logs: Path) -> Path:
        key = content_key(self._version, self._image.folder.name, _DRIVE, *self._options)
        return cached("snapshots", key, lambda folder: self._boot_and_save(folder, logs))

    def _boot_and_save(self, folder: Path, logs: Path) -> None:
        _log.info("booting %s (first use only)", self.name)
        shutil.copy(self._image.kernel, folder)
        shutil.copy(self._image.initramfs, folder)
        make_disk(folder / "disk", _DISK_SIZE)
        # The booting guest writes its memory to a file.
        options = [*self._options, "-object", f"{self._memory},share=on"]
        options += ["-drive", _DRIVE, "-drive", root_drive(None)]
        with running_guest(self._arch, options, folder, logs / "boot.log") as guest:
            guest.await_console("hilbench: guest is up", _BOOT_TIMEOUT)
            guest.await_running()
            # Shaking hands also lifts the lease on the probe's first wait.
            self._warm_up(Probe(Link(guest.link)))
            guest.save("state")

    def _warm_up(self, probe: Probe) -> None:
        """Gets done what the kernel does on first use, or soon after it boots.

        That would otherwise be done in every scenario.
        """
        probe.open_workdir(self.workdirs)
        script = Script(".", _BOOT_TIMEOUT, virtual=self.clock != "host")
        script.spawn(["sh", "-c", "cp /bin/busybox . && sync && sleep 1"], {})
        script.await_exit()
        probe.run(script)
        probe.reset()
