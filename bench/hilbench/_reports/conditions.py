"""The conditions of a test, as every format gives them: hardware, fault and arguments."""

import itertools
import shlex

from hilbench._record import ScenarioResult
from hilbench._record.target_info import TargetInfo
from hilbench._reports.phrases import counted, join_nonempty
from hilbench._reports.power_cuts import describe_cuts
from hilbench._reports.simulation import describe_figure
from hilbench_base.units import format_quantity


def cpu_model(target: TargetInfo) -> str:
    # QEMU is told which CPU to be, with which features.
    options = target.provenance.get("qemu_options")
    if isinstance(options, list):
        for option, value in itertools.pairwise(options):
            if option == "-cpu":
                return str(value).replace(",", " ")
    if target.cpu:
        return target.cpu
    # Early records have no `cpu`, but the model that they give for a PC is its CPU's.
    return target.model if target.arch == "x86_64" else ""


def describe_cpu(target: TargetInfo) -> str:
    cores = counted(target.cores, "core") if target.cores else ""
    model = cpu_model(target)
    if profile := target.simulation:
        clock = profile.figures.get("clock")
        speed = describe_figure(clock) if clock else ""
        model = join_nonempty(" at ", f"simulated {profile.cpu}", speed)
    return join_nonempty(", ", model, describe_arch(target), cores)


def describe_arch(target: TargetInfo) -> str:
    """The subject's, and the kernel's too where that is another."""
    if target.kernel_arch in (None, target.arch):
        return target.arch or ""
    return f"{target.arch} under an {target.kernel_arch} kernel"


def describe_storage(target: TargetInfo) -> str:
    """Only that of a simulated board is known."""
    profile = target.simulation
    if not profile:
        return ""
    read = profile.figures.get("storage.read")
    speed = f"read at {describe_figure(read)}" if read else ""
    return join_nonempty(", ", f"simulated {profile.storage}".rstrip(), speed)


def describe_machine(target: TargetInfo) -> str:
    """Empty where it would repeat the CPU, or name the emulator's machine for a simulated one."""
    if target.simulation or target.model == cpu_model(target):
        return ""
    return target.model


def describe_ram(target: TargetInfo) -> str:
    return format_quantity(target.ram, "bytes") if target.ram else ""


def describe_hardware(target: TargetInfo) -> str:
    """A target that was never reached has none."""
    parts = {
        "CPU": describe_cpu(target),
        "RAM": describe_ram(target),
        "storage": describe_storage(target),
    }
    return "; ".join(f"{part}: {text}" for part, text in parts.items() if text)


def fault_name(result: ScenarioResult) -> str:
    return str(result.settings.get("fault") or "")


def describe_fault(result: ScenarioResult) -> str:
    """What was done to the subject. A fault that the record does not describe goes by its name."""
    return result.fault_description or fault_name(result)


def describe_exposure(result: ScenarioResult) -> str:
    """What a claim to have survived rests on."""
    exposure = result.details.exposure
    if result.outcome != "survives":
        return ""
    if result.details.power_cuts:
        return describe_cuts(result.details.power_cuts)
    if not exposure:
        return "the record holds no evidence that the subject met the fault"
    return f"{exposure.how}; {counted(exposure.compared, 'result')} compared with the control's"


def describe_arguments(result: ScenarioResult) -> str:
    """On one line, quoted as for a shell. Empty unless the suite chose to show them."""
    if result.arguments is None:
        return ""
    return shlex.join(result.arguments).replace("\n", r"\n") or "(none)"
