"""The architectures that the bench supports. All that the host knows of one is in its row here."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hilbench_base.errors import BenchError

Arch = Literal["armv7", "aarch64", "riscv64", "x86_64"]
# The kernels that a guest can boot: those of three Debian releases, and a cut-down 5.10.
Linux = Literal["5.10", "6.1", "6.12", "minimal"]

# The least and the most with which the bench's own guest boots.
GUEST_RAM = ("64 MiB", "2 GiB")


class Guest(NamedTuple):
    """A built-in QEMU target."""

    name: str
    cpu: str  # as QEMU's -cpu takes it
    counts_instructions: bool = False
    ram: int = 512 << 20  # bytes
    cores: int = 2  # except on the instruction clock, where two do not boot
    boot_options: tuple[str, ...] = ()  # for its kernel, besides those of every guest
    linux: Linux | None = None  # None for the one that its recipe names
    extra_ram: int = 0  # bytes on top of `ram`, since its kernel takes so much more than ARMv7's


@dataclass(frozen=True)
class Emulation:
    """How QEMU runs an architecture. Its image's recipe is `hilbench_images/recipes/ARCH.yaml`."""

    program: str
    package: str  # the Debian package that has the program
    machine: str  # for -M
    console: str  # the first UART of that machine, as Linux names it
    guests: tuple[Guest, ...]  # the first is the default


class Compat(NamedTuple):
    """The 32-bit architecture that a 64-bit kernel may also run, and that the probe follows."""

    arch: Arch
    uname_machine: str  # what `uname -m` prints on a system that presents itself as that


@dataclass(frozen=True)
class Architecture:
    """One architecture, by the names that Linux, ELF, Debian, zig and QEMU give it."""

    display_name: str  # as a message spells it
    uname_machines: tuple[str, ...]  # what `uname -m` may print
    cpuinfo_pattern: str  # a shell pattern for /proc/cpuinfo, on a board that has no uname
    elf_machine: str
    debian: str
    zig_flags: tuple[str, ...]  # for a static program that runs on every CPU of the architecture
    emulation: Emulation | None = None
    compat: Compat | None = None
    oldest_linux: tuple[int, int] | None = None  # if the probe would misread an older kernel
    debian_release: str = "bookworm"  # that `hilbench debian` takes by default
    debian_releases_without: tuple[str, ...] = ()  # which do not have the architecture
    # These three are for an architecture whose floating-point unit is optional.
    hard_float_flag: int = 0  # in the e_flags of a program that needs the unit
    soft_float_flag: int = 0  # and of one that does not
    zig_neon_flags: tuple[str, ...] = ()  # for the files named *_neon.c


_A7_WITHOUT_VFP = "cortex-a7,vfp=off,neon=off"
# As cheap boards are: no bit manipulation or hypervisor, and three levels of page tables.
_RISCV64 = Guest(
    "qemu-riscv64",
    "rv64,h=off,zba=off,zbb=off,zbc=off,zbs=off",
    boot_options=("no4lvl",),
    extra_ram=66 << 20,
)

ARCHITECTURES: dict[Arch, Architecture] = {
    "armv7": Architecture(
        display_name="ARMv7",
        uname_machines=("armv7l",),
        cpuinfo_pattern="*ture:?7*",  # "CPU architecture: 7"
        elf_machine="EM_ARM",
        debian="armhf",
        zig_flags=(
            "-target",
            "arm-linux-musleabi",
            "-mcpu=generic+v7a+soft_float-neon-vfp2-fpregs",
        ),
        emulation=Emulation(
            program="qemu-system-arm",
            package="qemu-system-arm",
            machine="virt,highmem=off",
            console="ttyAMA0",
            guests=(
                Guest("qemu-a7", "cortex-a7"),
                Guest("qemu-a7-novfp", _A7_WITHOUT_VFP),
                Guest("qemu-a7-exact", "cortex-a7", counts_instructions=True),
                Guest("qemu-a7-novfp-exact", _A7_WITHOUT_VFP, counts_instructions=True),
                Guest("qemu-a7-minimal", "cortex-a7", ram=64 << 20, linux="minimal"),
            ),
        ),
        hard_float_flag=0x400,
        soft_float_flag=0x200,
        # NEON with the soft-float target crashes the compiler, but a hard-float object links in.
        zig_neon_flags=("-target", "arm-linux-musleabihf", "-mcpu=cortex_a7"),
    ),
    "aarch64": Architecture(
        display_name="aarch64",
        uname_machines=("aarch64", "armv8l"),
        cpuinfo_pattern="*ture:?8*",
        elf_machine="EM_AARCH64",
        debian="arm64",
        zig_flags=("-target", "aarch64-linux-musl", "-mcpu=generic"),
        compat=Compat("armv7", "armv8l"),
        emulation=Emulation(
            program="qemu-system-aarch64",
            package="qemu-system-arm",
            machine="virt,highmem=off",
            console="ttyAMA0",
            guests=(
                Guest("qemu-a53", "cortex-a53"),
                # A kernel at a random address would differ between hosts, and would unmap itself
                # on each return to a program.
                Guest(
                    "qemu-a53-exact",
                    "cortex-a53",
                    counts_instructions=True,
                    boot_options=("nokaslr",),
                ),
            ),
        ),
    ),
    "riscv64": Architecture(
        display_name="riscv64",
        uname_machines=("riscv64",),
        cpuinfo_pattern="*isa*:?rv64*",
        elf_machine="EM_RISCV",
        debian="riscv64",
        # Plain rv64gc. The vector unit of the T-Head C906, in most cheap boards, is not standard.
        zig_flags=("-target", "riscv64-linux-musl", "-mcpu=generic_rv64+m+a+f+d+c+zicsr+zifencei"),
        emulation=Emulation(
            program="qemu-system-riscv64",
            package="qemu-system-misc",
            machine="virt",
            console="ttyS0",
            guests=(
                _RISCV64,
                _RISCV64._replace(name="qemu-riscv64-exact", counts_instructions=True),
            ),
        ),
        oldest_linux=(5, 3),  # for PTRACE_GET_SYSCALL_INFO
        debian_release="trixie",
        debian_releases_without=("stretch", "buster", "bullseye", "bookworm"),
    ),
    "x86_64": Architecture(
        display_name="x86_64",
        uname_machines=("x86_64",),
        cpuinfo_pattern="*vendor_id*",
        elf_machine="EM_X86_64",
        debian="amd64",
        zig_flags=("-target", "x86_64-linux-musl", "-mcpu=x86_64"),
    ),
}

# Those that QEMU can run.
EMULATIONS: dict[Arch, Emulation] = {
    arch: architecture.emulation
    for arch, architecture in ARCHITECTURES.items()
    if architecture.emulation
}

# The built-in guests, by name.
GUESTS: dict[str, tuple[Arch, Guest]] = {
    guest.name: (arch, guest)
    for arch, emulation in EMULATIONS.items()
    for guest in emulation.guests
}


def check_release(arch: Arch, release: str) -> None:
    """Refuses a kernel, by what `uname -r` prints, that is too old for its architecture."""
    oldest, version = ARCHITECTURES[arch].oldest_linux, re.match(r"(\d+)\.(\d+)", release)
    if oldest and version and (int(version[1]), int(version[2])) < oldest:
        raise BenchError(
            f"the kernel is Linux {version[0]}, and on {arch} hilbench needs"
            f" {oldest[0]}.{oldest[1]} or later to follow a program's system calls"
        )
