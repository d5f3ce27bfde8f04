"""The memory cap on a kernel whose memory controller is in a cgroup v1 hierarchy."""

import pytest

from support.bench import MIB

# Once the controller is mounted there, the guest's cgroup2 no longer offers it.
USE_VERSION_1 = """
grep -q :memory: /proc/self/cgroup && exit
mount -t tmpfs tmpfs /sys/fs/cgroup
mkdir /sys/fs/cgroup/memory
mount -t cgroup -o memory cgroup /sys/fs/cgroup/memory
"""
NO_GROUP_IS_LEFT = "! ls -d /sys/fs/cgroup/memory/*/"
CAPPED = {"kind": "fault", "fault": "memory-cap", "cap": "8 MiB", "requests": "requests.txt"}


@pytest.mark.needs("qemu")
def test_a_subject_over_the_cap_is_killed_and_one_under_it_survives(bench):
    result = bench.run(
        CAPPED | {"name": "over", "args": f"hold={16 * MIB} say=READY serve echo"},
        CAPPED | {"name": "under", "args": f"hold={2 * MIB} say=READY serve echo"},
        target="qemu-a7",
        setup=USE_VERSION_1,
        teardown=NO_GROUP_IS_LEFT,
    )
    found = [(each["verdict"], each["outcome"]) for each in result.record["scenarios"]]
    assert found == [("fail", "killed"), ("pass", "survives")], result.output
