#include "memory_cap.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "step.h"
#include "undo.h"

#define ROOT "/sys/fs/cgroup"

static struct {
    char group[PATH_MAX]; /* its folder, or "" */
    Buffer text;          /* the file last read */
} cap;

static bool write_setting(const char *name, const char *value) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", cap.group, name);
    return write_file(path, value);
}

/* Sets `cap.group` to our own cgroup in the hierarchy that has this mark in /proc/self/cgroup. */
static bool find_own(const char *mark, const char *mount) {
    if (!read_file(&cap.text, "/proc/self/cgroup")) return false;
    const char *line = strstr(cap.text.data, mark);
    if (!line) return false;
    line += strlen(mark);
    snprintf(cap.group, sizeof cap.group, "%s%.*s", mount, (int)strcspn(line, "\n"), line);
    return access(cap.group, F_OK) == 0;
}

static bool lists_memory(const char *name) {
    return read_file(&cap.text, "%s/%s", cap.group, name) && strstr(cap.text.data, "memory");
}

/* In version 2, a group that holds processes cannot share memory out, so ours goes under the
 * nearest that does. */
static bool find_parent_in_version_2(void) {
    if (!find_own("0::", ROOT)) return false;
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

static Error make_cap(Words *arguments) {
    const char *bytes = take_text(arguments);
    bool is_version_1 = find_own(":memory:", ROOT "/memory");
    if (!is_version_1 && !find_parent_in_version_2())
        return unable(failure("a cap needs the memory cgroup controller under " ROOT
                              ", and the right to use it"));
    size_t used = strlen(cap.group);
    snprintf(cap.group + used, sizeof cap.group - used, "/hilbench-%d", getpid());
    Error error = undo_later_remove_folder(cap.group);
    if (error) return error;
    const char *limit_file = is_version_1 ? "memory.limit_in_bytes" : "memory.max";
    if (mkdir(cap.group, 0755) || !write_setting(limit_file, bytes))
        return unable(system_failure("cannot make the cgroup %s", cap.group));

    if (!forbid_swap(is_version_1, bytes) && has_swap())
        return unable(failure("the kernel cannot keep a cgroup from swapping; turn swap off"));
    if (!is_limited_to(limit_file, bytes))
        return failure("the cgroup %s did not take its limit", cap.group);
    return NULL;
}
STEP("cap", make_cap, "size:number");

bool memory_cap_enter(void) { return *cap.group && write_setting("cgroup.procs", "0"); }
