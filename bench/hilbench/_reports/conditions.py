"""The conditions of a test, as every format words them: the target's hardware, the fault and the arguments."""

import itertools
import shlex

from hilbench._record import ScenarioResult
from hilbench._record.target_info import TargetInfo
from hilbench._reports.phrases import counted
from hilbench_base.units import format_quantity

_FAULTS = {
    "truncated-before-start": "{file} is cut to half its length before the start",
    "truncated-after-ready": "{file} is cut to half its length while in use",
    "corrupted": "Bytes throughout {file} are changed",
    "read-error": "The middle of {file} cannot be read",
    "tmpfs-full": "{folder} is a tmpfs with no room",
    "memory-cap": "Memory is capped at {cap}, with no swap",
    "strict-alignment": "Misaligned accesses raise a signal",
}


def cpu_model(target: TargetInfo) -> str:
    """QEMU is told which CPU to be, with which features. Early records have no `cpu`, but a PC's model is one."""
    options = target.provenance.get("qemu_options")
    for option, value in itertools.pairwise(options if isinstance(options, list) else []):
        if option == "-cpu":
            return str(value).replace(",", " ")
    return target.cpu or (target.model if target.arch == "x86_64" else "")


def describe_cpu(target: TargetInfo) -> str:
    cores = counted(target.cores, "core") if target.cores else ""
    return ", ".join(filter(None, [cpu_model(target), target.arch, cores]))


def describe_ram(target: TargetInfo) -> str:
    return format_quantity(target.ram, "bytes") if target.ram else ""


def describe_hardware(target: TargetInfo) -> str:
    """A target that was never reached has none."""
    parts = {"CPU": describe_cpu(target), "RAM": describe_ram(target)}
    return "; ".join(f"{part}: {words}" for part, words in parts.items() if words)


def fault_name(result: ScenarioResult) -> str:
    return str(result.settings.get("fault") or "")


def describe_fault(result: ScenarioResult) -> str:
    """A fault that is not one of ours goes by its name."""
    name, settings = fault_name(result), result.settings
    if name not in _FAULTS:
        return name
    cap, folder = settings.get("cap"), settings.get("folder") or "A folder"
    return _FAULTS[name].format(
        file=settings.get("file") or "a file",
        folder="The subject's own folder" if folder == "." else folder,
        cap=format_quantity(cap, "bytes") if isinstance(cap, int) else "an unknown size",
    )


def describe_exposure(result: ScenarioResult) -> str:
    """What a claim to have survived rests on."""
    exposure = result.details.exposure
    if result.outcome != "survives":
        return ""
    if not exposure:
        return "the record holds no evidence that the subject met the fault"
    return f"{exposure.how}; {counted(exposure.compared, 'result')} compared with the control's"


def describe_arguments(result: ScenarioResult) -> str:
    """On one line, quoted as for a shell. Empty unless the suite chose to show them."""
    if result.arguments is None:
        return ""
    return shlex.join(result.arguments).replace("\n", r"\n") or "(none)"
