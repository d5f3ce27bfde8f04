#include "mounts.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

static bool map_own_id(const char *path, unsigned id) {
    char line[48];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    return write_file(path, line);
}

static bool unshare_as_user(void) {
    unsigned user = geteuid(), group = getegid();
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_file("/proc/self/setgroups", "deny") && map_own_id("/proc/self/uid_map", user) &&
           map_own_id("/proc/self/gid_map", group);
}

Error enter_private_mounts(void) {
    bool entered = unshare(CLONE_NEWNS) == 0 || unshare_as_user();
    if (entered && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0) return NULL;
    return system_failure("cannot make a private mount namespace");
}
