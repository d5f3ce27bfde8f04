"""A QEMU machine of the user's, or an SoC model with the bench's own image. It is reached through its UART."""

import contextlib
import dataclasses
import functools
import logging
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from hilbench._probe.link import SERIAL, LinkError
from hilbench._targets.qemu import PACKAGE, PROGRAMS, qemu_version
from hilbench._transports.base import Attempt, Transport, Wiring
from hilbench._transports.login import Login
from hilbench._transports.password import WithPassword
from hilbench._transports.shell import Shell
from hilbench_base.cache import cached, file_sha256
from hilbench_base.config import FilePath, NestedError, any_case
from hilbench_base.errors import BenchError, UsageError
from hilbench_base.fields import Arguments, Text
from hilbench_base.processes import background_program, find_program
from hilbench_base.units import parse_quantity
from hilbench_images.image import build_image, make_disk
from hilbench_images.recipe import shipped_recipe

_log = logging.getLogger("hilbench")
_TERMS = dataclasses.replace(SERIAL, fragment=2048, resend=1)  # an emulated UART has no baud rate
_CARD_SIZE = 256 << 20
_FILES = ("kernel", "dtb", "initrd", "rootfs")


class _Model(NamedTuple):
    device_tree: str
    console: str
    memory: int
    card_slot: int


SHIPPED = {
    "mcimx6ul-evk": _Model("imx6ul-14x14-evk", "ttymxc0", 512 << 20, 1),
    "orangepi-pc": _Model("sun8i-h3-orangepi-pc", "ttyS0", 1 << 30, 0),
}


class Machine(WithPassword):
    machine: Text
    arch: Annotated[Literal["armv7", "aarch64"], any_case] = "armv7"
    cpu: Text | None = None
    cores: int | None = Field(default=None, ge=1)
    memory: Annotated[
        int | None, BeforeValidator(lambda text: parse_quantity(str(text), "bytes"))
    ] = None
    kernel: FilePath | None = None
    dtb: FilePath | None = None
    initrd: FilePath | None = None
    rootfs: FilePath | None = None
    append: Text | None = None
    options: Arguments = Field(default_factory=list)
    user: Text = "root"

    @model_validator(mode="after")
    def _bootable(self) -> Self:
        if not self.kernel and self.machine not in SHIPPED:
            raise NestedError(
                ("kernel",), f"is required, unless the machine is {' or '.join(SHIPPED)}"
            )
        if self.kernel and not self.append and self.machine not in SHIPPED and not self._is_virt:
            raise NestedError(
                ("append",), "is required, and must name the console, as in console=ttyS0"
            )
        return self

    @property
    def _is_virt(self) -> bool:
        return self.machine.startswith("virt")

    @contextlib.contextmanager
    def wiring(self) -> Iterator[Wiring]:
        for name in _FILES:
            if (path := getattr(self, name)) and not path.is_file():
                raise UsageError(f"{path}: no such file, given as the machine's {name}")
        yield Wiring(_Qemu(self if self.kernel else self._with_our_image()))

    def _with_our_image(self) -> Self:
        image = build_image(shipped_recipe("armv7"), {})
        card = (
            cached("disks", str(_CARD_SIZE), lambda folder: make_disk(folder / "disk", _CARD_SIZE))
            / "disk"
        )
        ours = (
            image.kernel,
            image.device_tree(SHIPPED[self.machine].device_tree),
            image.initramfs,
            card,
        )
        return self.model_copy(
            update={
                name: getattr(self, name) or path for name, path in zip(_FILES, ours, strict=True)
            }
        )

    def arguments(self) -> dict[str, str]:
        """QEMU's options, but for the files."""
        model = SHIPPED.get(self.machine)
        memory = self.memory or (model.memory if model else 512 << 20 if self._is_virt else None)
        root = (
            "" if self.initrd else f" root=/dev/{'vda' if self._is_virt else 'mmcblk0'} rootwait rw"
        )
        usual_cpu = (
            {"armv7": "cortex-a7", "aarch64": "cortex-a53"}[self.arch] if self._is_virt else None
        )
        given = {
            "-M": self.machine,
            "-cpu": self.cpu or usual_cpu,
            "-smp": self.cores,
            "-m": memory and memory >> 20,
            "-append": self.append
            or f"console={model.console if model else 'ttyAMA0'} loglevel=5 panic=-1{root}",
        }
        return {option: str(value) for option, value in given.items() if value}

    def command(self) -> list[str]:
        files = {f"-{name}": str(path) for name in _FILES[:3] if (path := getattr(self, name))}
        words = [word for pair in (self.arguments() | files).items() for word in pair]
        if self.rootfs:  # with snapshot=on, the file itself is never written
            form = "qcow2" if self.rootfs.suffix == ".qcow2" else "raw"
            drive = f"file={str(self.rootfs).replace(',', ',,')},format={form},snapshot=on"
            slot = SHIPPED[self.machine].card_slot if self.machine in SHIPPED else 0
            virtio = [
                "-drive",
                f"if=none,id=root,{drive}",
                "-device",
                "virtio-blk-device,drive=root",
            ]
            words += virtio if self._is_virt else ["-drive", f"if=sd,index={slot},{drive}"]
        fixed = ["-no-user-config", "-display", "none", "-monitor", "none", "-no-reboot"]
        network = [] if {"-nic", "-netdev", "-net"} & set(self.options) else ["-nic", "none"]
        return [find_program(PROGRAMS[self.arch], PACKAGE), *fixed, *network, *words, *self.options]


class _Qemu(Transport):
    kind = "serial"
    address = None
    boots = True

    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    @contextlib.contextmanager
    def shell(self, attempt: Attempt) -> Iterator[Shell]:
        _log.info("booting %s", self._machine.machine)
        ours, theirs = socket.socketpair()
        uart = ["-chardev", f"socket,id=uart,fd={theirs.fileno()}", "-serial", "chardev:uart"]
        with ours, theirs, tempfile.TemporaryFile() as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            with background_program(
                [*self._machine.command(), *uart], pass_fds=[theirs.fileno()], **streams
            ):
                theirs.close()
                shell = Shell(ours, _TERMS)
                try:
                    Login(shell, attempt, self._machine.user, self._machine.read_password()).run(
                        booting=True
                    )
                except LinkError as error:
                    output.seek(0)
                    said = [
                        line
                        for line in output.read(8192).decode(errors="replace").splitlines()
                        if "warning" not in line
                    ]
                    raise BenchError(
                        f"it did not boot: {attempt.console.panic or ' '.join(said) or error}"
                    ) from None
                yield shell

    def provenance(self) -> dict[str, Any]:
        return self._provenance

    @functools.cached_property
    def _provenance(self) -> dict[str, Any]:
        machine = self._machine
        options = [word for pair in machine.arguments().items() for word in pair] + machine.options
        hashes = {
            f"{name}_sha256": file_sha256(path)
            for name in _FILES
            if (path := getattr(machine, name))
        }
        return {"qemu": qemu_version(machine.arch), "qemu_options": options, "image": hashes}
