#include "cpu_group.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "undo.h"

static struct {
    char path[64]; /* or "" */
    int64_t discount;
} cgroup;

void cpu_group_make(void) {
    if (access("/sys/fs/cgroup/cgroup.procs", W_OK)) return;
    snprintf(cgroup.path, sizeof cgroup.path, "/sys/fs/cgroup/hilbench-time-%d", getpid());
    if (undo_later_remove_folder(cgroup.path) || mkdir(cgroup.path, 0755)) *cgroup.path = 0;
}

void cpu_group_enter(void) {
    char path[sizeof cgroup.path + 16];
    snprintf(path, sizeof path, "%s/cgroup.procs", cgroup.path);
    if (*cgroup.path) write_file(path, "0");
}

void cpu_group_discount(int64_t cpu) { cgroup.discount += cpu; }

int64_t cpu_group_used(void) {
    static Buffer text;
    if (!*cgroup.path || !read_file(&text, "%s/cpu.stat", cgroup.path)) return -1;
    int64_t microseconds = sum_field(text.data, "usage_usec ");
    return microseconds > 0 ? microseconds * MICROSECOND - cgroup.discount : -1;
}
