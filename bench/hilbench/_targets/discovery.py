"""What a target says about itself."""

import re

from hilbench._probe.client import Probe
from hilbench._record.target_info import TargetInfo
from hilbench_base.architectures import ARCHITECTURES, Arch, check_release
from hilbench_base.errors import BenchError
from hilbench_base.riscv_isa import core_names, cpu_extensions

_MOST_THERMAL_ZONES = 32
# Files in which QEMU names itself. An SoC model has the real board's device tree, and is given
# away only by its SD card.
_VENDOR_FILES = (
    "/sys/class/dmi/id/sys_vendor",
    "/sys/block/mmcblk0/device/name",
    "/sys/block/mmcblk1/device/name",
)
_MEMORY_CGROUP_V1 = re.compile(r"^\S+ \S+ cgroup \S*,memory[, ]", re.MULTILINE)
_QEMU_BOGOMIPS = "125.00"
_ARM_IMPLEMENTER = "0x41"
_ARM_PARTS = {
    "0xc05": "Cortex-A5",
    "0xc07": "Cortex-A7",
    "0xc08": "Cortex-A8",
    "0xc09": "Cortex-A9",
    "0xc0e": "Cortex-A17",
    "0xc0f": "Cortex-A15",
    "0xd03": "Cortex-A53",
    "0xd04": "Cortex-A35",
    "0xd05": "Cortex-A55",
    "0xd07": "Cortex-A57",
    "0xd08": "Cortex-A72",
    "0xd09": "Cortex-A73",
    "0xd0b": "Cortex-A76",
    "0xd41": "Cortex-A78",
}


def discover(probe: Probe, name: str, emulator: str | None, *, physical: bool) -> TargetInfo:
    """`emulator` is how the bench knows that it is emulated, and `physical` what the lab says."""
    facts = probe.describe()
    check_release(arch_of(facts["machine"]), facts["kernel"])
    cpuinfo = _read_text(probe, "/proc/cpuinfo")
    model = _read_text(probe, "/proc/device-tree/model") or _cpuinfo_field(cpuinfo, "model name")
    emulated: bool | None
    if emulator:
        emulated, evidence = True, emulator
    else:
        emulated, evidence = _detect_emulation(probe, model, cpuinfo, physical=physical)
    return TargetInfo(
        name=name,
        emulated=emulated,
        evidence=evidence,
        model=model,
        cpu=cpu_name(cpuinfo),
        kernel=facts["kernel"],
        cores=int(facts["cores"]),
        ram=int(facts["ram"]),
        governor=_read_text(probe, "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        temperature=_highest_temperature(probe),
        cpu_features=cpu_extensions(cpuinfo) or _cpuinfo_field(cpuinfo, "Features|flags").split(),
        capabilities=_capabilities(probe, facts),
    )


def arch_of(machine: str) -> Arch:
    """The architecture for what `uname -m` prints."""
    for arch, architecture in ARCHITECTURES.items():
        if machine in architecture.uname_machines:
            return arch
    *others, last = (architecture.display_name for architecture in ARCHITECTURES.values())
    raise BenchError(
        f"the machine is {machine!r}, "
        f"and hilbench has a probe only for {', '.join(others)} and {last}"
    )


def cpu_name(cpuinfo: str) -> str:
    """The name of each kind of core. An ARM kernel gives only numbers for its maker and part."""
    implementers = re.findall(r"^CPU implementer\s*:\s*(\S+)", cpuinfo, re.MULTILINE)
    parts = re.findall(r"^CPU part\s*:\s*(\S+)", cpuinfo, re.MULTILINE)
    names = dict.fromkeys([*map(_core_name, implementers, parts), *core_names(cpuinfo)])
    return " and ".join(names) or _cpuinfo_field(cpuinfo, "model name")


def _core_name(implementer: str, part: str) -> str:
    if implementer == _ARM_IMPLEMENTER and part in _ARM_PARTS:
        return _ARM_PARTS[part]
    return f"part {part} of implementer {implementer}"


def _cpuinfo_field(cpuinfo: str, name_pattern: str) -> str:
    match = re.search(rf"^(?:{name_pattern})\s*:(.*)", cpuinfo, re.MULTILINE)
    return match[1].strip() if match else ""


def _read_text(probe: Probe, path: str) -> str:
    """Empty if there is no such file."""
    return (probe.read(path) or "").strip("\0\n ")


def _highest_temperature(probe: Probe) -> float | None:
    """In °C, or None if no sensor gives one."""
    temperatures = []
    for number in range(_MOST_THERMAL_ZONES):
        zone = f"/sys/class/thermal/thermal_zone{number}"
        if probe.read(f"{zone}/type") is None:
            break
        millidegrees = _read_text(probe, f"{zone}/temp")
        if re.fullmatch(r"-?[0-9]{1,9}", millidegrees):
            temperatures.append(int(millidegrees) / 1000)
    return max(temperatures, default=None)


def _detect_emulation(
    probe: Probe, model: str, cpuinfo: str, *, physical: bool
) -> tuple[bool | None, str]:
    """Whether it is emulated, or None if that is not known, and the evidence."""
    if re.search("qemu|dummy-virt", model, re.IGNORECASE):
        return True, f"the model is {model!r}"
    for path in _VENDOR_FILES:
        if "QEMU" in _read_text(probe, path):
            return True, f"{path} names QEMU"
    if "hypervisor" in _cpuinfo_field(cpuinfo, "flags").split():
        return None, "the CPU reports a hypervisor"
    if _cpuinfo_field(cpuinfo, "BogoMIPS") == _QEMU_BOGOMIPS:
        return None, "its timer runs at 62.5 MHz, as QEMU's does"
    if physical:
        return False, "the lab file says that it is physical, and nothing shows otherwise"
    return None, "nothing shows that it is physical"


def _capabilities(probe: Probe, facts: dict[str, str]) -> list[str]:
    is_root = facts["uid"] == "0"
    has = {
        "root": is_root,
        "mounts": facts["mounts"] == "1",
        "cgroups": is_root and _has_memory_cgroup(probe),
    }
    return [capability for capability, is_present in has.items() if is_present]


def _has_memory_cgroup(probe: Probe) -> bool:
    """In cgroup v2, or else in v1."""
    if "memory" in _read_text(probe, "/sys/fs/cgroup/cgroup.controllers").split():
        return True
    return bool(_MEMORY_CGROUP_V1.search(_read_text(probe, "/proc/self/mounts")))
