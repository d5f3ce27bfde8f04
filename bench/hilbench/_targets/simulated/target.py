"""A simulated board as a target."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hilbench._probe.client import Probe
from hilbench._probe.stamps import StampLog
from hilbench._record.target_info import TargetInfo
from hilbench._targets.qemu import QemuTarget
from hilbench._targets.simulated import plugin
from hilbench._targets.simulated.cpus import CPUS
from hilbench._targets.simulated.profile import Profile
from hilbench_base.architectures import GUESTS


class SimulatedTarget(QemuTarget):
    """An exact guest with the simulator loaded, so that the probe reads the board's time."""

    emulator = "the bench simulated it, in QEMU with a timing model"

    def __init__(self, name: str, profile: Profile) -> None:
        arch, guest = GUESTS[CPUS[profile.cpu].guest]
        super().__init__(arch, guest._replace(name=name, ram=profile.ram, linux=profile.linux))
        self.clock = "simulated"
        self._profile = profile
        self._model = CPUS[profile.cpu].model

    def open(self) -> None:
        _ = self._plugin_api, self.recipe

    @contextlib.contextmanager
    def connect(self, logs: Path) -> Iterator[Probe]:
        with tempfile.TemporaryDirectory(prefix="hilbench-simulator-") as folder:
            stamps, disks = Path(folder, "stamps").absolute(), Path(folder, "disks").absolute()
            stamps.touch()
            options = plugin.plugin_options(self._plugin, self._profile, stamps, disks)
            with (
                contextlib.closing(StampLog(stamps)) as log,
                self._restored(logs, options) as (guest, probe),
            ):
                lines = (" ".join(map(str, queue)) for queue in guest.disk_queues())
                disks.write_text("\n".join(lines))
                probe.use_simulator(log)
                yield probe

    def describe(self, probe: Probe) -> TargetInfo:
        info = super().describe(probe)
        info.simulation = self._profile.describe()
        return info

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"simulator": plugin.model_version(self._model)}

    @functools.cached_property
    def _plugin_api(self) -> int:
        return plugin.plugin_api(self._arch)

    @functools.cached_property
    def _plugin(self) -> Path:
        return plugin.build_plugin(self._plugin_api, self._model).absolute()
