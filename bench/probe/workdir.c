/* The one folder that holds everything the probe puts on the target. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "requests.h"
#include "undo.h"

#define PREFIX "hilbench-run-"
#define LOADER_PREFIX "hilbench-boot-"

static char folder[PATH_MAX];
static int journal = -1;
static int in_use = -1; /* a lock on the folder, which is released by the kernel if we die */

/* Follows no link and enters no other file system, whatever the subject left behind. */
static void remove_tree(int parent, const char *name, dev_t device) {
    struct stat status;
    if (unlinkat(parent, name, 0) == 0 || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW))
        return;
    if (!S_ISDIR(status.st_mode) || (device && status.st_dev != device)) return;
    fchmodat(parent, name, 0700, 0);
    DIR *entries = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!entries) return;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
            remove_tree(dirfd(entries), entry->d_name, status.st_dev);
    closedir(entries);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static bool begins(const char *name, const char *prefix) {
    return !strncmp(name, prefix, strlen(prefix));
}

static void sweep_entry(int parent, const char *name) {
    struct stat status;
    if (!begins(name, PREFIX) && !begins(name, LOADER_PREFIX)) return;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW)) return;
    if (begins(name, LOADER_PREFIX)) unlinkat(parent, name, 0);
    if (!begins(name, PREFIX) || status.st_uid != geteuid()) return;
    int stale = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (flock(stale, LOCK_EX | LOCK_NB) == 0) {
        int entries = openat(stale, "journal", O_RDWR | O_CLOEXEC);
        undo_replay(entries);
        close(entries);
        remove_tree(parent, name, 0);
    }
    close(stale);
}

/* Removes what probes left that died without cleaning up. */
static void sweep(const char *parent) {
    DIR *entries = opendir(parent);
    if (!entries) return;
    for (struct dirent *entry; (entry = readdir(entries));)
        sweep_entry(dirfd(entries), entry->d_name);
    closedir(entries);
}

static bool make_folder(const char *parent) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" PREFIX "XXXXXX", parent);
    return mkdtemp(path) && realpath(path, folder) && chdir(folder) == 0 &&
           (in_use = open(".", O_RDONLY | O_CLOEXEC)) >= 0 && flock(in_use, LOCK_EX) == 0 &&
           (journal = open("journal", O_RDWR | O_CREAT | O_CLOEXEC, 0700)) >= 0;
}

/* Judged by trying, since ramfs reports no free space and still works. */
static Error try_folder(const char *parent) {
    sweep(parent);
    /* Until it is locked, another probe may sweep it away. */
    for (int tries = 1; !make_folder(parent); tries++) {
        if (errno != ENOENT || tries == 5) return system_failure("%s", parent);
        workdir_close();
    }
    if (!write_all(journal, "\n", 1) || ftruncate(journal, 0)) return system_failure("%s", parent);
    undo_use(journal);
    return access("journal", X_OK) ? failure("%s is noexec", parent) : NULL;
}

int64_t workdir_room(void) {
    struct statfs status;
    return statfs(".", &status) || !status.f_blocks
               ? -1
               : (int64_t)status.f_bavail * (int64_t)status.f_bsize;
}

static bool is_in_memory(void) {
    struct statfs status;
    return statfs(".", &status) == 0 &&
           (status.f_type == TMPFS_MAGIC || (uint32_t)status.f_type == RAMFS_MAGIC);
}

Error workdir_open(Words *arguments, Buffer *reply) {
    char causes[768] = "";
    while (arguments->size) {
        workdir_close();
        Error error = try_folder(take_text(arguments));
        if (!error) {
            put_text(reply, folder);
            put_number(reply, workdir_room());
            put_number(reply, is_in_memory());
            return NULL;
        }
        size_t used = strlen(causes);
        snprintf(causes + used, sizeof causes - used, "%s%s", used ? ", " : "", error);
    }
    workdir_close();
    return failure("no usable work folder (%s)", causes);
}

Error workdir_remove(Words *arguments, Buffer *reply) {
    (void)reply;
    if (!*folder) return failure("no work folder is open");
    remove_tree(AT_FDCWD, take_text(arguments), 0);
    return NULL;
}

void workdir_close(void) {
    if (*folder && chdir("/") == 0) remove_tree(AT_FDCWD, folder, 0);
    if (journal >= 0) close(journal);
    if (in_use >= 0) close(in_use);
    *folder = 0;
    in_use = -1;
    undo_use(journal = -1);
}
