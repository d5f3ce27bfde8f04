/* The step with which `hilbench doctor` lists what the kernel lacks. It changes nothing. */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device_mapper.h"
#include "kernel_features.h"
#include "memory_cap.h"
#include "mounts.h"
#include "procfs.h"
#include "step.h"

static Buffer text; /* the file last read */

static bool exists(const char *path) { return access(path, F_OK) == 0; }

static bool has_text(const char *path, const char *part) {
    return read_file(&text, "%s", path) && strstr(text.data, part);
}

static bool may_open(const char *path) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    close(fd);
    return fd >= 0;
}

static bool has_map_files(void) {
    Mapping code;
    struct stat file;
    return mapping_at(getpid(), (uintptr_t)has_map_files, &code) &&
           mapping_stat(getpid(), &code, &file);
}

static bool has_cpu_clocks(void) {
    clockid_t clock;
    return !clock_getcpuclockid(getpid(), &clock) && !clock_gettime(clock, &(struct timespec){0});
}

static bool lists_children(void) {
    return read_file(&text, "/proc/self/task/%d/children", getpid());
}

/* A kernel that has filters gets as far as reading this one. */
static bool has_seccomp(void) {
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL, 0, 0) < 0 && errno != EINVAL;
}

static bool has_perf_events(void) {
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) < 0 && errno != ENOSYS;
}

static bool has_fadvise(void) { return posix_fadvise(-1, 0, 0, POSIX_FADV_DONTNEED) != ENOSYS; }

static bool gives_call_numbers(void) {
    enum { MOST_LOOKS = 500, MICROSECONDS_BETWEEN = 4000 };
    int silent[2];
    if (pipe(silent)) return false;
    pid_t child = fork();
    if (!child) _exit(read(silent[0], &(char){0}, 1));
    close(silent[0]);
    bool is_given = false;
    for (int looks = 0; child > 0 && looks < MOST_LOOKS; looks++) {
        usleep(MICROSECONDS_BETWEEN);
        if (!read_file(&text, "/proc/%d/syscall", child)) break;
        if (starts_with(text.data, "running") || starts_with(text.data, "-1")) continue;
        is_given = atol(text.data) == SYS_read;
        break;
    }
    if (child > 0 && !kill(child, SIGKILL)) waitpid(child, NULL, 0);
    close(silent[1]);
    return is_given;
}

/* Only the child sees its /proc covered. If it may not mount, that is not for want of a tmpfs. */
static bool has_tmpfs(void) {
    pid_t child = fork();
    if (!child) _exit(!enter_private_mounts() && mount_new_tmpfs("/proc") == NO_TMPFS);
    int status;
    return child < 0 || waitpid(child, &status, 0) != child || status == 0;
}

static void check(const char *feature, bool is_there) {
    if (!is_there) report_lack_of(feature);
}

static Error survey_kernel(Words *arguments) {
    (void)arguments;
    check("smaps", kernel_has_smaps());
    check("pagemap", kernel_has_pagemap());
    if (kernel_has_smaps()) {
        check("smaps-rollup", has_text("/proc/self/smaps_rollup", "\nRss:"));
        check("anonymous-shares", has_text("/proc/self/smaps_rollup", "\nPss_Anon:"));
    }
    check("shared-counter", has_text("/proc/self/status", "\nRssShmem:"));
    check("map-files", has_map_files());
    check("oom-counter", has_text("/proc/vmstat", "\noom_kill "));
    check("kernel-log", may_open("/dev/kmsg"));

    check("schedstats", kernel_has_schedstats());
    check("cpu-clocks", has_cpu_clocks());
    check("children", lists_children());
    check("cgroup2", has_text("/sys/fs/cgroup/cgroup.stat", "nr_descendants"));
    check("seccomp", has_seccomp());
    check("call-numbers", gives_call_numbers());
    check("read-counter", exists("/proc/self/io"));
    check("perf-events", has_perf_events());

    check("memory-cgroup", memory_cap_has_controller());
    check("user-namespaces", may_mount());
    check("tmpfs", has_tmpfs());
    /* Opening these might load a module. */
    check("loop", exists("/dev/loop-control"));
    check("device-mapper", exists(MAPPER_CONTROL));
    check("ext2", has_text("/proc/filesystems", "\text4\n") || strstr(text.data, "\text2\n"));
    check("fadvise", has_fadvise());
    return NULL;
}
STEP("survey-kernel", survey_kernel, "");
