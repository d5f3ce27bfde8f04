#include "memory_cap.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "kernel_features.h"
#include "step.h"
#include "undo.h"

#define ROOT "/sys/fs/cgroup"

static struct {
    char group[PATH_MAX]; /* its folder, or "" */
    int alarm;            /* an eventfd that a group of version 1 signals when it runs out, or -1 */
    Buffer text;          /* the file last read */
} cap = {.alarm = -1};

static bool write_setting(const char *name, const char *value) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", cap.group, name);
    return write_file(path, value);
}

/* Whether a list with commas between its items has the memory controller. */
static bool names_memory(const char *list) {
    char enclosed[512];
    snprintf(enclosed, sizeof enclosed, ",%s,", list);
    return strstr(enclosed, ",memory,");
}

/* Sets `cap.group` to our own cgroup in the hierarchy that is mounted there. A line of the file is
 * NUMBER:CONTROLLERS:PATH, and that of version 2 names no controller. */
static bool find_own(const char *mount, bool is_version_1) {
    read_file(&cap.text, "/proc/self/cgroup");
    for (char *rest = cap.text.data, *path; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || (is_version_1 ? !names_memory(controllers) : *controllers)) continue;
        snprintf(cap.group, sizeof cap.group, "%s%s", mount, path);
        return access(cap.group, F_OK) == 0;
    }
    return false;
}

/* It may be mounted anywhere, as on /dev/memcg, and with other controllers. */
static bool find_own_in_version_1(void) {
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts) return false;
    bool is_found = false;
    for (struct mntent *mount; !is_found && (mount = getmntent(mounts));)
        if (!strcmp(mount->mnt_type, "cgroup") && names_memory(mount->mnt_opts))
            is_found = find_own(mount->mnt_dir, true);
    endmntent(mounts);
    return is_found;
}

bool memory_cap_has_controller(void) {
    bool is_in_version_1 = find_own_in_version_1();
    *cap.group = 0;
    if (is_in_version_1) return true;
    return read_file(&cap.text, ROOT "/cgroup.controllers") && strstr(cap.text.data, "memory");
}

static bool lists_memory(const char *name) {
    return read_file(&cap.text, "%s/%s", cap.group, name) && strstr(cap.text.data, "memory");
}

/* In version 2, a group that holds processes cannot share memory out, so ours goes under the
 * nearest that does. */
static bool find_parent_in_version_2(void) {
    if (!find_own(ROOT, false)) return false;
    while (!lists_memory("cgroup.subtree_control") && strcmp(cap.group, ROOT))
        *strrchr(cap.group, '/') = 0;
    if (lists_memory("cgroup.subtree_control")) return true;
    return lists_memory("cgroup.controllers") &&
           !undo_later_write(ROOT "/cgroup.subtree_control", "-memory") &&
           write_setting("cgroup.subtree_control", "+memory");
}

static bool forbid_swap(bool is_version_1, const char *bytes) {
    if (!is_version_1) return write_setting("memory.swap.max", "0");
    bool is_forbidden = write_setting("memory.swappiness", "0");
    write_setting("memory.memsw.limit_in_bytes", bytes);
    return is_forbidden;
}

static bool has_swap(void) {
    return read_file(&cap.text, "/proc/meminfo") && sum_field(cap.text.data, "SwapTotal:") > 0;
}

static bool is_limited_to(const char *limit_file, const char *bytes) {
    if (!read_file(&cap.text, "%s/%s", cap.group, limit_file)) return false;
    return !starts_with(cap.text.data, "max") && atoll(cap.text.data) <= atoll(bytes);
}

static void set_alarm(void) {
    char path[PATH_MAX + 32], descriptors[32];
    snprintf(path, sizeof path, "%s/memory.oom_control", cap.group);
    int control = open(path, O_RDONLY | O_CLOEXEC);
    cap.alarm = eventfd(0, EFD_CLOEXEC);
    snprintf(descriptors, sizeof descriptors, "%d %d", cap.alarm, control);
    if (!write_setting("cgroup.event_control", descriptors)) close_fd(&cap.alarm);
    close(control);
}

bool memory_cap_ran_out(void) {
    if (cap.alarm >= 0) return poll_one(cap.alarm, POLLIN, 0);
    return *cap.group && read_file(&cap.text, "%s/memory.events", cap.group) &&
           sum_field(cap.text.data, "oom ") > 0;
}

static Error make_cap(Words *arguments) {
    /* In whole pages, since a kernel before 3.19 would round it up. */
    int64_t page_size = sysconf(_SC_PAGESIZE);
    char bytes[24];
    snprintf(bytes, sizeof bytes, "%lld",
             (long long)(take_number(arguments) / page_size * page_size));
    if (!memory_cap_has_controller()) return unable_without("memory-cgroup");
    bool is_version_1 = find_own_in_version_1();
    if (!is_version_1 && !find_parent_in_version_2())
        return unable(failure("a cap needs the right to use the memory cgroup; log in as root"));
    size_t used = strlen(cap.group);
    snprintf(cap.group + used, sizeof cap.group - used, "/hilbench-%d", getpid());
    Error error = undo_later_remove_folder(cap.group);
    if (error) return error;
    const char *limit_file = is_version_1 ? "memory.limit_in_bytes" : "memory.max";
    if (mkdir(cap.group, 0755) || !write_setting(limit_file, bytes))
        return unable(system_failure("cannot make the cgroup %s", cap.group));

    if (!forbid_swap(is_version_1, bytes) && has_swap())
        return unable(failure("the kernel cannot keep a cgroup from swapping (that needs"
                              " CONFIG_MEMCG_SWAP and swapaccount=1); turn swap off"));
    if (!is_limited_to(limit_file, bytes))
        return failure("the cgroup %s did not take its limit", cap.group);
    if (is_version_1) set_alarm();
    return NULL;
}
STEP("cap", make_cap, "size:number");

bool memory_cap_enter(void) { return *cap.group && write_setting("cgroup.procs", "0"); }
