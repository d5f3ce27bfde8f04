#include "cap.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "undo.h"

#define ROOT "/sys/fs/cgroup"

static char group[PATH_MAX];
static Buffer text;

static bool set(const char *name, const char *value) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", group, name);
    return write_file(path, value);
}

/* Sets `group` to our own cgroup in the hierarchy that has this mark in /proc/self/cgroup. */
static bool find_own(const char *mark, const char *mount) {
    const char *line = read_file(&text, "/proc/self/cgroup") ? strstr(text.data, mark) : NULL;
    if (!line) return false;
    line += strlen(mark);
    snprintf(group, sizeof group, "%s%.*s", mount, (int)strcspn(line, "\n"), line);
    return access(group, F_OK) == 0;
}

static bool lists_memory(const char *name) {
    return read_file(&text, "%s/%s", group, name) && strstr(text.data, "memory");
}

/* In version 2, a group that holds processes cannot share memory out, so ours goes under the
 * nearest that does. */
static bool find_parent_in_version_2(void) {
    if (!find_own("0::", ROOT)) return false;
    while (!lists_memory("cgroup.subtree_control") && strcmp(group, ROOT)) *strrchr(group, '/') = 0;
    if (lists_memory("cgroup.subtree_control")) return true;
    return lists_memory("cgroup.controllers") &&
           !undo_later_write(ROOT "/cgroup.subtree_control", "-memory") &&
           set("cgroup.subtree_control", "+memory");
}

Error cap_make(Words *arguments) {
    const char *bytes = take_text(arguments);
    bool old = find_own(":memory:", ROOT "/memory");
    if (!old && !find_parent_in_version_2())
        return unable(failure("a cap needs the memory cgroup controller under " ROOT
                              ", and the right to use it"));
    size_t used = strlen(group);
    snprintf(group + used, sizeof group - used, "/hilbench-%d", getpid());
    Error error = undo_later_remove_folder(group);
    if (error) return error;
    const char *limit = old ? "memory.limit_in_bytes" : "memory.max";
    if (mkdir(group, 0755) || !set(limit, bytes))
        return unable(system_failure("cannot make the cgroup %s", group));

    bool cannot_swap = old ? set("memory.swappiness", "0") : set("memory.swap.max", "0");
    if (old) set("memory.memsw.limit_in_bytes", bytes);
    if (!cannot_swap && read_file(&text, "/proc/meminfo") && sum_field(text.data, "SwapTotal:") > 0)
        return unable(failure("the kernel cannot keep a cgroup from swapping; turn swap off"));
    if (!read_file(&text, "%s/%s", group, limit) || atoll(text.data) > atoll(bytes) ||
        *text.data == 'm')
        return failure("the cgroup %s did not take its limit", group);
    return NULL;
}

bool cap_enter(void) { return *group && set("cgroup.procs", "0"); }
