"""What an old or cut-down kernel may lack. The doctor and the skips take their words from here.

The probe uses the same names, and kernel_survey.c finds out which are missing.
"""

from typing import NamedTuple


class KernelFeature(NamedTuple):
    """Something that the bench uses where the kernel has it."""

    thing: str  # as in "the kernel gives no ..."
    needs: str  # the option or the version that gives it
    cost: str  # what the bench does without it, as in "..., so ..."

    @property
    def absence(self) -> str:
        return f"the kernel gives no {self.thing} (that needs {self.needs})"


KERNEL_FEATURES = {
    # Memory
    "smaps": KernelFeature(
        "smaps",
        "CONFIG_PROC_PAGE_MONITOR, and root if the subject is not dumpable",
        "memory is read from rough counters: a limit that is within their error is skipped, and"
        " so is one on pss, anonymous, file_backed, populated or unpopulated",
    ),
    "pagemap": KernelFeature(
        "pagemap",
        "CONFIG_PROC_PAGE_MONITOR, and root on Linux 4.0 and 4.1",
        "a page of a file counts once for each process that maps it, and a limit that this may"
        " have broken is skipped",
    ),
    "smaps-rollup": KernelFeature(
        "smaps_rollup", "Linux 4.14", "memory is read from smaps, which takes longer"
    ),
    "anonymous-shares": KernelFeature(
        "Pss_Anon",
        "Linux 5.3",
        "pages that are shared after fork are counted from each mapping, which takes longer",
    ),
    "shared-counter": KernelFeature(
        "RssShmem",
        "Linux 4.5",
        "shared memory is counted from smaps, and without that a limit on growth is skipped",
    ),
    "map-files": KernelFeature(
        "map_files",
        "root, and CONFIG_CHECKPOINT_RESTORE before Linux 4.3",
        "shared memory that has no name counts only the pages that were seen mapped",
    ),
    "oom-counter": KernelFeature(
        "count of OOM kills",
        "Linux 4.13 and CONFIG_VM_EVENT_COUNTERS",
        "they are found in the kernel's log, or from the cgroup under a cap",
    ),
    "kernel-log": KernelFeature(
        "/dev/kmsg",
        "CONFIG_PRINTK, and a user who may read it",
        "the kernel's messages are not in the report; with no count of OOM kills either, a"
        " scenario in which a child dies of SIGKILL is skipped",
    ),
    # Time and processes
    "schedstats": KernelFeature(
        "count of the time spent waiting for a core",
        "CONFIG_SCHEDSTATS",
        "that time is estimated, and a subject that sleeps past a limit on a busy board gets an"
        " error in place of a failure",
    ),
    "cpu-clocks": KernelFeature(
        "CPU clock of another process",
        "CONFIG_POSIX_TIMERS",
        "CPU time is known only to 10 ms",
    ),
    "children": KernelFeature(
        "list of a thread's children",
        "CONFIG_PROC_CHILDREN",
        "all of /proc is searched for the subject's processes, which takes longer",
    ),
    "cgroup2": KernelFeature(
        "cgroup2",
        "CONFIG_CGROUPS and Linux 4.15, mounted on /sys/fs/cgroup",
        "a subject with several threads or processes has no instruction counts",
    ),
    "seccomp": KernelFeature(
        "seccomp filter",
        "CONFIG_SECCOMP_FILTER",
        "a traced subject is stopped at every system call, which takes longer",
    ),
    "call-numbers": KernelFeature(
        "number of the call that a thread sleeps in",
        "Linux 5.15 on ARMv7",
        "a thread is stopped for a moment to read it, once for each place where it sleeps",
    ),
    "read-counter": KernelFeature(
        "count of a process's reads",
        "CONFIG_TASK_IO_ACCOUNTING",
        "a traced subject is stopped at each read, which takes longer",
    ),
    "perf-events": KernelFeature("perf events", "CONFIG_PERF_EVENTS", "there are no profiles"),
    # Faults
    "memory-cgroup": KernelFeature(
        "memory cgroup",
        "CONFIG_MEMCG, and the controller enabled and mounted",
        "memory-cap and memory-floor are skipped",
    ),
    "user-namespaces": KernelFeature(
        "mount namespace to this user",
        "root, or CONFIG_USER_NS and the right to use it",
        "tmpfs-full, read-error and a subject with its own root are skipped",
    ),
    "tmpfs": KernelFeature("tmpfs", "CONFIG_SHMEM and CONFIG_TMPFS", "tmpfs-full is skipped"),
    "loop": KernelFeature(
        "/dev/loop-control",
        "CONFIG_BLK_DEV_LOOP, built in or loaded, and CONFIG_DEVTMPFS",
        "read-error is skipped",
    ),
    "device-mapper": KernelFeature(
        "/dev/mapper/control",
        "CONFIG_BLK_DEV_DM, built in or loaded, and CONFIG_DEVTMPFS",
        "read-error is skipped",
    ),
    "ext2": KernelFeature(
        "ext2 file system",
        "CONFIG_EXT4_FS or CONFIG_EXT2_FS, built in or loaded",
        "read-error is skipped",
    ),
    "fadvise": KernelFeature(
        "way to evict a file from memory",
        "CONFIG_ADVISE_SYSCALLS",
        "cold starts are skipped, and a cap does not count the subject's files",
    ),
}
# The feature behind each capability that has one.
_CAPABILITIES = {"mounts": "user-namespaces", "cgroups": "memory-cgroup"}


def absence_of(feature: str) -> str:
    """Says that the kernel lacks it, and which option or version would give it."""
    if feature not in KERNEL_FEATURES:
        return f"the kernel lacks {feature!r}"
    return KERNEL_FEATURES[feature].absence


def lacks_capability(target: str, capability: str, purpose: str) -> str:
    """Why something cannot be done on a target, with the kernel's option if one is behind it."""
    reason = f"{target} lacks the capability '{capability}', needed {purpose}"
    if capability in _CAPABILITIES:
        reason += f"; {absence_of(_CAPABILITIES[capability])}"
    return reason
