"""What the bench makes of the files on a target."""

import pytest

from hilbench._targets.discovery import discover

CGROUP_V1 = {"/proc/self/mounts": "proc /proc proc rw 0 0\nc /dev/memcg cgroup rw,cpu,memory 0 0\n"}
CGROUP_V2 = {"/sys/fs/cgroup/cgroup.controllers": "cpu memory pids\n"}
CGROUP_V2_WITHOUT_MEMORY = {"/sys/fs/cgroup/cgroup.controllers": "cpu pids\n"}
MEMORY = {
    "kind": "memory",
    "requests": "requests.txt",
    "args": "load=model.bin say=READY serve echo",
    "limits": {"peak_rss": "1 MiB", "growth": "16 KiB"},
}


class FakeProbe:
    """A probe on a target that has only the given files."""

    def __init__(self, files, uid):
        self.read = files.get
        self._uid = uid

    def describe(self):
        facts = {"machine": "armv7l", "kernel": "3.10", "cores": "1", "ram": "67108864"}
        return facts | {"uid": self._uid, "mounts": "0"}


@pytest.mark.parametrize(
    ("files", "uid", "capabilities"),
    [
        pytest.param(CGROUP_V1, "0", ["root", "cgroups"], id="v1"),
        pytest.param(CGROUP_V2, "0", ["root", "cgroups"], id="v2"),
        pytest.param(CGROUP_V1 | CGROUP_V2_WITHOUT_MEMORY, "0", ["root", "cgroups"], id="hybrid"),
        pytest.param(CGROUP_V2_WITHOUT_MEMORY, "0", ["root"], id="no memory controller"),
        pytest.param({}, "0", ["root"], id="no cgroups"),
        pytest.param(CGROUP_V1, "1000", [], id="v1, not as root"),
    ],
)
def test_a_memory_cgroup_of_either_version_is_a_capability_of_root(files, uid, capabilities):
    info = discover(FakeProbe(files, uid), "board", None, physical=False)
    assert info.capabilities == capabilities


def test_a_stand_in_is_never_recorded_as_physical(lab, guest):
    lab.write(board={"ssh": guest.ssh, "physical": True})
    target = lab.run(MEMORY, like="qemu-a7").record["target"]
    assert (target["emulated"], target["arch"], target["cores"]) == (True, "armv7", 2)
    assert {"neon", "root", "cgroups"} < {*target["cpu_features"], *target["capabilities"]}
