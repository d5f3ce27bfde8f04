"""A QEMU machine of the user's, or an SoC model with the bench's own image, reached by its UART."""

import contextlib
import dataclasses
import functools
import logging
import os
import re
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from hilbench._probe.link import SERIAL, LinkError
from hilbench._probe.program import probe_program
from hilbench._probe.ram_window import WindowError
from hilbench._transports import machine_ram
from hilbench._transports.base import Attempt, Transport, Wiring
from hilbench._transports.login import Login
from hilbench._transports.password import SettingsWithPassword
from hilbench._transports.shell import Shell
from hilbench_base.architectures import EMULATIONS, GUEST_RAM, GUESTS, Arch, Guest, Linux
from hilbench_base.cache import cached, file_sha256
from hilbench_base.config import FilePath, NestedError, any_case
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.fields import Arguments, Text
from hilbench_base.units import parse_capacity, parse_quantity
from hilbench_images import cpio
from hilbench_images.image import build_image, make_disk
from hilbench_images.qemu import qemu_version, running_qemu
from hilbench_images.recipe import shipped_recipe

if TYPE_CHECKING:
    _EmulatedArch = Arch
    _GuestName = str
else:
    _EmulatedArch = Literal[tuple(EMULATIONS)]
    _GuestName = Literal[tuple(GUESTS)]

_log = logging.getLogger("hilbench")
# An emulated UART has no baud rate.
_LINK_SETTINGS = dataclasses.replace(SERIAL, fragment=2048, resend=1)
_SD_CARD_SIZE = 256 << 20  # bytes
_VIRT_MEMORY = 512 << 20  # bytes
_LONGEST_QEMU_MESSAGE = 8192  # bytes
_FILE_KEYS = ("kernel", "dtb", "initrd", "rootfs")
_OWN_GUEST_KEYS = ("machine", "like", "arch", "cpu", "cores", "memory", "ram", "linux")
_NETWORK_OPTIONS = {"-nic", "-netdev", "-net"}
_DISK_OPTION = re.compile(r"^--?(drive|blockdev|hd[a-d])$")
CARD_PLACE = "/data"
_Bytes = Annotated[int, BeforeValidator(lambda text: parse_quantity(str(text), "bytes"))]
_Capacity = Annotated[int, BeforeValidator(lambda text: parse_capacity(str(text)))]


class _SocModel(NamedTuple):
    """One of QEMU's boards that the bench's own image can boot."""

    recipe: str
    device_tree: str
    console: str
    memory: int  # bytes
    sd_card_slot: int


SOC_ARCH: Arch = "armv7"
_SOC_MODELS = {
    "mcimx6ul-evk": _SocModel("armv7", "imx6ul-14x14-evk", "ttymxc0", 512 << 20, 1),
    "orangepi-pc": _SocModel("armv7", "sun8i-h3-orangepi-pc", "ttyS0", 1 << 30, 0),
}


class Machine(SettingsWithPassword):
    """A machine that the bench starts in QEMU, and logs in to on its first UART."""

    list_order = 40
    starts_qemu = True
    built_in_targets: ClassVar = {name: {"machine": name} for name in _SOC_MODELS}

    like: Annotated[_GuestName | None, any_case] = None
    machine: Text = "virt"
    arch: Annotated[_EmulatedArch, any_case] = "armv7"
    cpu: Text | None = None
    cores: int | None = Field(default=None, ge=1)
    memory: _Bytes | None = None
    ram: _Capacity | None = None  # the same, as a simulated board's profile calls it
    linux: Annotated[Linux | None, any_case] = None  # for the bench's own image
    kernel: FilePath | None = None
    dtb: FilePath | None = None
    initrd: FilePath | None = None
    rootfs: FilePath | None = None
    append: Text | None = None
    options: Arguments = Field(default_factory=list)
    user: Text = "root"

    @model_validator(mode="after")
    def _check_bootable(self) -> Self:
        if self.memory and self.ram:
            raise NestedError(("ram",), "is the same as memory; keep one")
        if self.own_guest():
            return self._check_own_guest()
        if self.like:
            raise NestedError(("like",), f"can go only with {', '.join(_OWN_GUEST_KEYS[2:])}")
        if self.linux and (self.kernel or not self._soc_model):
            raise NestedError(("linux",), "is only for the bench's own image; remove it")
        if self.linux == "minimal":
            raise NestedError(("linux",), "minimal has no drivers for this machine; choose 5.10")
        if (self.machine, self.linux) == ("mcimx6ul-evk", "6.12"):  # as seen in QEMU 7.2
            raise NestedError(("linux",), "6.12 gets no input from this machine's UART; choose 6.1")
        if self._soc_model:
            return self
        if not self.kernel:
            raise NestedError(
                ("kernel",),
                f"is required, unless the machine is {' or '.join(_SOC_MODELS)}, or is virt with"
                f" no keys but {', '.join(_OWN_GUEST_KEYS[1:])}",
            )
        if not self.append and not self._is_virt:
            raise NestedError(
                ("append",), "is required, and must name the console, as in console=ttyS0"
            )
        return self

    def _check_own_guest(self) -> Self:
        least, most = GUEST_RAM
        size = self.ram or self.memory
        if size is not None and not parse_capacity(least) <= size <= parse_capacity(most):
            key = "ram" if self.ram else "memory"
            raise NestedError((key,), f"must be from {least} to {most}")
        if self.like and "arch" in self.model_fields_set:
            raise NestedError(("arch",), "cannot go with like; remove it")
        if self.like and GUESTS[self.like][1].counts_instructions and (self.cores or 1) > 1:
            raise NestedError(("cores",), "must be 1 on the instruction clock")
        return self

    def own_guest(self) -> tuple[Arch, Guest] | None:
        if self.machine != "virt" or not self.model_fields_set <= set(_OWN_GUEST_KEYS):
            return None
        arch, guest = GUESTS[self.like or EMULATIONS[self.arch].guests[0].name]
        return arch, guest._replace(
            cpu=self.cpu or guest.cpu,
            ram=self.ram or self.memory or guest.ram,
            cores=self.cores or guest.cores,
            linux=self.linux or guest.linux,
        )

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        for key, path in self.files().items():
            if not path.is_file():
                raise UsageError(f"{path}: no such file, given as the machine's {key}")
        machine = self if self.kernel else self._with_our_image()
        yield Wiring(QemuTransport(machine, has_our_card=self.has_our_card))

    def files(self) -> dict[str, Path]:
        """Those that are given, by key."""
        return {key: getattr(self, key) for key in _FILE_KEYS if getattr(self, key)}

    def hardware_options(self) -> list[str]:
        """QEMU's options for the machine and the kernel's command line. They name no file."""
        options = ["-M", self.machine]
        if cpu := self.cpu or self._default_cpu():
            options += ["-cpu", cpu]
        if self.cores:
            options += ["-smp", str(self.cores)]
        if mebibytes := self.ram_size >> 20:
            options += ["-m", str(mebibytes)]
        return [*options, "-append", self.append or self._default_append()]

    def qemu_options(self) -> list[str]:
        """All of QEMU's options, but for the UART."""
        options = ["-no-user-config", "-display", "none", "-monitor", "none", "-no-reboot"]
        if _NETWORK_OPTIONS.isdisjoint(self.options):
            options += ["-nic", "none"]
        options += self.hardware_options()
        for key, path in self.files().items():
            if key == "rootfs":
                options += self._drive_options(path)
            else:
                options += [f"-{key}", str(path)]
        return options + self.options

    @property
    def ram_size(self) -> int:
        """In bytes, or 0 to leave it to QEMU."""
        return (self.ram or self.memory or self._default_memory()) >> 20 << 20

    @property
    def takes_virtio_disk(self) -> bool:
        """Whether one more can be added without changing the names of the user's own."""
        return self._is_virt and not any(_DISK_OPTION.search(option) for option in self.options)

    @property
    def has_our_card(self) -> bool:
        """Whether the bench's own image mounts the bench's own SD card, at CARD_PLACE."""
        return not (self.kernel or self.initrd or self.rootfs)

    @property
    def _is_virt(self) -> bool:
        return self.machine.startswith("virt")

    @property
    def _soc_model(self) -> _SocModel | None:
        return _SOC_MODELS.get(self.machine)

    def _default_cpu(self) -> str | None:
        return EMULATIONS[self.arch].guests[0].cpu if self._is_virt else None

    def _default_memory(self) -> int:
        if self._soc_model:
            return self._soc_model.memory
        return _VIRT_MEMORY if self._is_virt else 0

    def _default_append(self) -> str:
        console = self._soc_model.console if self._soc_model else EMULATIONS[self.arch].console
        append = f"console={console} loglevel=5 panic=-1"
        if self.initrd:
            return append
        disk = "vda" if self._is_virt else "mmcblk0"
        return f"{append} root=/dev/{disk} rootwait rw"

    def _drive_options(self, rootfs: Path) -> list[str]:
        image_format = "qcow2" if rootfs.suffix == ".qcow2" else "raw"
        escaped_path = str(rootfs).replace(",", ",,")
        # With snapshot=on, the file itself is never written.
        drive = f"file={escaped_path},format={image_format},snapshot=on"
        if self._is_virt:
            return ["-drive", f"if=none,id=root,{drive}", "-device", "virtio-blk-device,drive=root"]
        slot = self._soc_model.sd_card_slot if self._soc_model else 0
        return ["-drive", f"if=sd,index={slot},{drive}"]

    def _with_our_image(self) -> Self:
        """A copy, with the bench's own files in place of those that are not given."""
        model = _SOC_MODELS[self.machine]
        image = build_image(shipped_recipe(model.recipe, self.linux), {})
        our_files = {
            "kernel": image.kernel,
            "dtb": image.device_tree(model.device_tree),
            "initrd": image.initramfs,
            "rootfs": _empty_sd_card(),
        }
        return self.model_copy(update=our_files | self.files())


def _empty_sd_card() -> Path:
    def make(folder: Path) -> None:
        make_disk(folder / "disk", _SD_CARD_SIZE)

    return cached("disks", str(_SD_CARD_SIZE), make) / "disk"


class QemuTransport(Transport):
    """Boots the machine for each shell.

    Attributes:
        has_our_card, takes_virtio_disk: Whether each of the next two may be set.
        card: An ext4 image to boot with in place of the bench's empty SD card.
        first_options: More of QEMU's options to boot with. Linux names a disk among them last.
    """

    kind = "serial"
    address = None
    boots = True

    def __init__(self, machine: Machine, *, has_our_card: bool) -> None:
        self.has_our_card = has_our_card
        self.takes_virtio_disk = machine.takes_virtio_disk
        self.card: Path | None = None
        self.first_options: Sequence[str] = ()
        self._machine = machine
        self._pid: int | None = None
        self._running = contextlib.ExitStack()  # what lasts as long as that process

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        _log.info("booting %s", self._machine.machine)
        with self._running as resources, tempfile.TemporaryFile() as output:
            boot_files = resources.enter_context(contextlib.ExitStack())
            options = self._boot_options(boot_files)
            qemu = resources.enter_context(
                running_qemu(self._machine.arch, options, output=output, chardevs=["uart"])
            )
            shell = Shell(qemu.chardevs["uart"], _LINK_SETTINGS)
            login = Login(shell, attempt, self._machine.user, self._machine.read_password())
            try:
                login.run(booting=True)
            except LinkError as error:
                cause = attempt.console_log.panic or _qemu_errors(output) or error
                raise BenchError(f"it did not boot: {cause}") from None
            boot_files.close()  # now, so that a run that is killed leaves none behind
            self._pid = qemu.process.pid
            try:
                yield shell
            finally:
                self._pid = None

    def _boot_options(self, resources: contextlib.ExitStack) -> list[str]:
        machine = self._machine
        if self.card:
            machine = machine.model_copy(update={"rootfs": self.card})
        if self.has_our_card and machine.initrd:
            initrd = resources.enter_context(_with_probe_cached(machine.initrd))
            machine = machine.model_copy(update={"initrd": initrd})
        options = [*self.first_options, *machine.qemu_options(), "-serial", "chardev:uart"]
        if self._shared_ram_size:
            options += machine_ram.sharing_options(self._shared_ram_size)
        return options

    @functools.cached_property
    def _shared_ram_size(self) -> int:
        """In bytes, or 0 if the RAM is left as QEMU would make it."""
        machine = self._machine
        if self._option_about_ram:
            return 0
        return machine.ram_size or machine_ram.default_ram_size(machine.arch, machine.machine)

    @property
    def _option_about_ram(self) -> str | None:
        return machine_ram.option_about_ram([self._machine.machine, *self._machine.options])

    def ram(self) -> int:
        """A descriptor of the running machine's RAM, which is closed with its shell."""
        if option := self._option_about_ram:
            raise WindowError(f"with {option!r} among its options, the bench leaves its RAM alone")
        if not self._shared_ram_size:
            raise WindowError("the size of its RAM is not known; give `ram`")
        assert self._pid
        descriptor = machine_ram.open_ram(self._pid)
        self._running.callback(os.close, descriptor)
        return descriptor

    def emulator_pid(self) -> int | None:
        return self._pid

    def provenance(self) -> dict[str, Any]:
        return self._provenance

    @functools.cached_property
    def _provenance(self) -> dict[str, Any]:
        machine = self._machine
        return {
            "qemu": qemu_version(machine.arch),
            "qemu_options": machine.hardware_options() + machine.options,
            "image": {f"{key}_sha256": file_sha256(path) for key, path in machine.files().items()},
        }


@contextlib.contextmanager
def _with_probe_cached(initramfs: Path) -> Iterator[Path]:
    """A copy that has the probe in a board's cache, so that it need not cross the UART."""
    probe = probe_program(SOC_ARCH)
    cache = "var/tmp/hilbench-cache-0"
    entries = [
        cpio.Entry("var", stat.S_IFDIR | 0o755),
        cpio.Entry("var/tmp", stat.S_IFDIR | 0o755),
        cpio.Entry(cache, stat.S_IFDIR | 0o700),
        cpio.Entry(f"{cache}/{file_sha256(probe)}", stat.S_IFREG | 0o600, probe.read_bytes()),
    ]
    with tempfile.NamedTemporaryFile(prefix="hilbench-") as copy:
        copy.writelines([initramfs.read_bytes(), cpio.archive(entries)])
        copy.flush()
        yield Path(copy.name)


def _qemu_errors(output: IO[bytes]) -> str:
    output.seek(0)
    lines = output.read(_LONGEST_QEMU_MESSAGE).decode(errors="replace").splitlines()
    return " ".join(line for line in lines if "warning" not in line)


TRANSPORTS = {"qemu": Machine}
