#include "cpu_group.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "undo.h"

static char group[64];
static int64_t discount;

void cpu_group_make(void) {
    if (access("/sys/fs/cgroup/cgroup.procs", W_OK)) return;
    snprintf(group, sizeof group, "/sys/fs/cgroup/hilbench-time-%d", getpid());
    if (undo_later_remove_folder(group) || mkdir(group, 0755)) *group = 0;
}

void cpu_group_enter(void) {
    char path[sizeof group + 16];
    snprintf(path, sizeof path, "%s/cgroup.procs", group);
    if (*group) write_file(path, "0");
}

void cpu_group_discount(int64_t cpu) { discount += cpu; }

int64_t cpu_group_used(void) {
    static Buffer text;
    int64_t used =
        *group && read_file(&text, "%s/cpu.stat", group) ? sum_field(text.data, "usage_usec ") : -1;
    return used > 0 ? used * 1000 - discount : -1;
}
