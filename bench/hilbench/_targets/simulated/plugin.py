"""The simulator, a TCG plugin: building it for the host's QEMU, and its options."""

import re
from pathlib import Path

from hilbench._probe.program import SOURCE as PROBE_SOURCE
from hilbench._probe.stamps import block_log_beside
from hilbench._targets.qemu import MEMORY_FILE
from hilbench._targets.simulated.cpus import CPUS
from hilbench._targets.simulated.profile import Profile
from hilbench_base.architectures import EMULATIONS, Arch
from hilbench_base.cache import content_key
from hilbench_base.errors import BenchError
from hilbench_base.processes import run_program
from hilbench_images.qemu import qemu_program, qemu_version
from hilbench_toolchain.compiler import compile_for_host

SOURCE = Path(__file__).parents[2] / "_simulator_source"
# The first QEMU that we build for with each version of the plugin API, newest first.
_APIS = {(9, 1): 3, (9, 0): 2, (7, 2): 1}
_PICOSECONDS = 1e12
_TIMEOUT = 60  # seconds


def _sources(model: str) -> list[Path]:
    """Those that all CPUs share, and those in the folder `model`."""
    shared, own = (sorted(folder.glob("*.[ch]")) for folder in (SOURCE, SOURCE / model))
    return [*shared, *own, PROBE_SOURCE / "simulator_call.h"]


def model_version(model: str) -> str:
    """It changes whenever the model may have."""
    return content_key(*_sources(model))


def plugin_api(arch: Arch = "armv7") -> int:
    """That of the host's QEMU. If it cannot load our plugin, the error says what to install."""
    program = qemu_program(arch)
    version = qemu_version(arch)
    package = EMULATIONS[arch].package
    fix = f"install the package {package} of Debian 12 or later, and put it first on the PATH"
    match = re.search(r"version (\d+)\.(\d+)", version)
    release = (int(match[1]), int(match[2])) if match else (0, 0)
    api = next((api for first, api in _APIS.items() if release >= first), None)
    if api is None:
        raise BenchError(f"simulated boards need QEMU 7.2 or later, and {program} is older; {fix}")
    # --help lists -plugin even in a QEMU that was built without it.
    trial = run_program([program, "-plugin", "file=none", "--version"], _TIMEOUT, name=program)
    if trial.exit_code:
        raise BenchError(f"{program} has no plugin support, which simulated boards need; {fix}")
    return api


def build_plugin(api: int, model: str) -> Path:
    return compile_for_host("simulator", _sources(model), [f"-DPLUGIN_API={api}"])


def plugin_options(plugin: Path, profile: Profile, stamps: Path, disks: Path) -> list[str]:
    """QEMU's options. The plugin adds to the file `stamps`, and reads `disks` when first called."""
    values = {
        "file": plugin,
        "crypto": int(CPUS[profile.cpu].has_crypto),
        "clock": profile.clock,
        "l2": profile.l2,
        "memory_latency_ps": round(profile.memory_latency * _PICOSECONDS),
        "memory_read": profile.memory_read,
        "memory_write": profile.memory_write,
        "storage_read": profile.storage.read,
        "storage_write": profile.storage.write,
        "storage_request_ps": round(profile.storage.request * _PICOSECONDS),
        "storage_write_request_ps": round(profile.storage.write_request * _PICOSECONDS),
        "memory": MEMORY_FILE,
        "stamps": stamps,
        "blocks": block_log_beside(stamps),
        "disks": disks,
    }
    plugin_option = ",".join(f"{key}={value}".replace(",", ",,") for key, value in values.items())
    # With an ioeventfd, another thread would take up a request while the plugin reads it.
    return ["-plugin", plugin_option, "-global", "virtio-mmio.ioeventfd=off"]
