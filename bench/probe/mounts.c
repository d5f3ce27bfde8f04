#include "mounts.h"

#include <errno.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

static bool map_own_id(const char *path, unsigned id) {
    char line[48];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    return write_file(path, line);
}

static bool unshare_as_user(void) {
    unsigned user = geteuid(), group = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS)) return false;
    write_file("/proc/self/setgroups", "deny"); /* from Linux 3.19, which then insists on it */
    return map_own_id("/proc/self/uid_map", user) && map_own_id("/proc/self/gid_map", group);
}

Error enter_private_mounts(void) {
    bool entered = unshare(CLONE_NEWNS) == 0 || unshare_as_user();
    if (entered && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0) return NULL;
    return system_failure("cannot make a private mount namespace");
}

bool may_mount(void) {
    pid_t child = fork();
    if (!child) _exit(enter_private_mounts() != NULL);
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* Without CONFIG_TMPFS the kernel refuses, and without CONFIG_SHMEM it gives a ramfs, which never
 * fills. */
TmpfsResult mount_new_tmpfs(const char *place) {
    struct statfs system;
    if (mount("hilbench", place, "tmpfs", 0, ""))
        return errno == EINVAL || errno == ENODEV ? NO_TMPFS : NOT_MOUNTED;
    if (statfs(place, &system)) return NOT_MOUNTED;
    return system.f_type == TMPFS_MAGIC ? MOUNTED : NO_TMPFS;
}
