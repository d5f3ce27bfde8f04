#include "shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "step.h"
#include "trees.h"

#define PREFIX "hilbench-root-" /* and the probe's process id, as _probe/roots.py has it too */

static struct {
    char path[PATH_MAX]; /* or "" */
} shelf;

/* In a shared folder, somebody else may have taken the name. */
static bool is_ours(int parent, const char *name) {
    struct stat status;
    return !fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid();
}

static void remove_shelf(void) {
    if (is_ours(AT_FDCWD, shelf.path)) trees_remove(AT_FDCWD, shelf.path);
}

void shelf_place_in(const char *parent) {
    if (!*shelf.path) atexit(remove_shelf);
    snprintf(shelf.path, sizeof shelf.path, "%s/" PREFIX "%d", parent, getpid());
}

void shelf_sweep(int parent, const char *name) {
    static Buffer owner;
    if (!starts_with(name, PREFIX) || !is_ours(parent, name)) return;
    const char *pid = name + strlen(PREFIX);
    if (!*pid || pid[strspn(pid, "0123456789")]) return;
    bool is_alive =
        read_file(&owner, "/proc/%s/comm", pid) && starts_with(owner.data, "hilbench-probe");
    /* After a reboot, we may have the dead probe's id. Ours is made only after the first sweep. */
    if (atoi(pid) == getpid() && !*shelf.path) is_alive = false;
    if (!is_alive) trees_remove(parent, name);
}

/* Makes `name`, in the current directory, a link to a folder on the shelf. The shelf holds one
 * folder at a time. */
static Error use_shelf(Words *arguments) {
    const char *name = take_text(arguments);
    char folder[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s", shelf.path, name);
    if (access(folder, F_OK)) remove_shelf();
    mkdir(shelf.path, 0700);
    if (!is_ours(AT_FDCWD, shelf.path) || (mkdir(folder, 0700) && errno != EEXIST) ||
        symlink(folder, name))
        return system_failure("cannot keep the root in %s", shelf.path);
    return NULL;
}
STEP("use-shelf", use_shelf, "name:text");
