"""What a target says about itself."""

import re

from hilbench._probe.client import Probe
from hilbench._record.target_info import TargetInfo
from hilbench_base.architectures import Arch
from hilbench_base.errors import BenchError

_ARCHES: dict[str, Arch] = {
    "armv7l": "armv7",
    "armv8l": "armv7",
    "aarch64": "aarch64",
    "x86_64": "x86_64",
}
_MOST_SENSORS = 32
# Where QEMU signs its work. An SoC model has the real board's device tree, and is given away only by its SD card.
_NAME_PLATES = (
    "/sys/class/dmi/id/sys_vendor",
    *(f"/sys/block/mmcblk{number}/device/name" for number in (0, 1)),
)
_ARM_LIMITED = "0x41"
_ARM_CORES = {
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


def arch_of(machine: str) -> Arch:
    """From what `uname -m` prints."""
    if machine not in _ARCHES:
        raise BenchError(
            f"the machine is {machine!r}, and hilbench has a probe only for ARMv7, aarch64 and x86_64"
        )
    return _ARCHES[machine]


def _field(cpuinfo: str, names: str) -> str:
    found = re.search(rf"^(?:{names})\s*:(.*)", cpuinfo, re.MULTILINE)
    return found[1].strip() if found else ""


def cpu_name(cpuinfo: str) -> str:
    """An ARM kernel gives each core's maker and part as numbers."""
    makers, parts = (
        re.findall(rf"^CPU {key}\s*:\s*(\S+)", cpuinfo, re.MULTILINE)
        for key in ("implementer", "part")
    )
    names = [
        _ARM_CORES[part]
        if maker == _ARM_LIMITED and part in _ARM_CORES
        else f"part {part} of implementer {maker}"
        for maker, part in zip(makers, parts, strict=False)
    ]
    return " and ".join(dict.fromkeys(names)) or _field(cpuinfo, "model name")


def _text(probe: Probe, path: str) -> str:
    return (probe.read(path) or "").strip("\0\n ")


def _temperature(probe: Probe) -> float | None:
    readings = []
    for zone in range(_MOST_SENSORS):
        if probe.read(f"/sys/class/thermal/thermal_zone{zone}/type") is None:
            break
        if re.fullmatch(
            r"-?[0-9]{1,9}", reading := _text(probe, f"/sys/class/thermal/thermal_zone{zone}/temp")
        ):
            readings.append(int(reading) / 1000)
    return max(readings, default=None)


def _nature(probe: Probe, model: str, cpuinfo: str, *, physical: bool) -> tuple[bool | None, str]:
    """Whether it is emulated, and the evidence."""
    if re.search("qemu|dummy-virt", model, re.IGNORECASE):
        return True, f"the model is {model!r}"
    for path in _NAME_PLATES:
        if "QEMU" in _text(probe, path):
            return True, f"{path} names QEMU"
    if "hypervisor" in _field(cpuinfo, "flags").split():
        return None, "the CPU reports a hypervisor"
    if _field(cpuinfo, "BogoMIPS") == "125.00":
        return None, "its timer runs at 62.5 MHz, as QEMU's does"
    if physical:
        return False, "the lab file says that it is physical, and nothing shows otherwise"
    return None, "nothing shows that it is physical"


def discover(probe: Probe, name: str, emulator: str | None, *, physical: bool) -> TargetInfo:
    facts, cpuinfo = probe.describe(), _text(probe, "/proc/cpuinfo")
    model = _text(probe, "/proc/device-tree/model") or _field(cpuinfo, "model name")
    emulated, evidence = (
        (True, emulator) if emulator else _nature(probe, model, cpuinfo, physical=physical)
    )
    is_root = facts["uid"] == "0"
    controllers = _text(probe, "/sys/fs/cgroup/cgroup.controllers").split()
    has_memory_groups = "memory" in controllers or bool(
        _text(probe, "/sys/fs/cgroup/memory/memory.limit_in_bytes")
    )
    capabilities = {
        "root": is_root,
        "mounts": facts["mounts"] == "1",
        "cgroups": is_root and has_memory_groups,
    }
    return TargetInfo(
        name=name,
        emulated=emulated,
        evidence=evidence,
        model=model,
        cpu=cpu_name(cpuinfo),
        kernel=facts["kernel"],
        cores=int(facts["cores"]),
        ram=int(facts["ram"]),
        governor=_text(probe, "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        temperature=_temperature(probe),
        cpu_features=_field(cpuinfo, "Features|flags").split(),
        capabilities=[capability for capability, present in capabilities.items() if present],
    )
