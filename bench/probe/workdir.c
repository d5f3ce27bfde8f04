/* The one folder that holds everything the probe puts on the target. */
#include "workdir.h"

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
#include "scratch.h"
#include "shelf.h"
#include "trees.h"
#include "undo.h"

#define PREFIX "hilbench-run-"
#define LOADER_PREFIX "hilbench-boot-"
#define LASTING_PREFIX "hilbench-cut-" /* and the user's id */

enum { MOST_TRIES = 5 };

static struct {
    char path[PATH_MAX]; /* or "" */
    int journal;         /* see undo.h */
    int lock;            /* on the folder, which the kernel releases if we die */
} workdir = {.journal = -1, .lock = -1};

const char *workdir_path(void) { return workdir.path; }

static void sweep_entry(int parent, const char *name) {
    struct stat status;
    shelf_sweep(parent, name);
    if (!starts_with(name, PREFIX) && !starts_with(name, LOADER_PREFIX)) return;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW)) return;
    if (starts_with(name, LOADER_PREFIX)) unlinkat(parent, name, 0);
    if (!starts_with(name, PREFIX) || status.st_uid != geteuid()) return;
    int stale = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (flock(stale, LOCK_EX | LOCK_NB) == 0) {
        int entries = openat(stale, "journal", O_RDWR | O_CLOEXEC);
        undo_replay(entries);
        close(entries);
        scratch_remove(name);
        trees_remove(parent, name);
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

static bool enter_folder(const char *path) {
    if (!realpath(path, workdir.path) || chdir(workdir.path)) return false;
    workdir.lock = open(".", O_RDONLY | O_CLOEXEC);
    if (workdir.lock < 0 || flock(workdir.lock, LOCK_EX)) return false;
    workdir.journal = open("journal", O_RDWR | O_CREAT | O_CLOEXEC, 0700);
    return workdir.journal >= 0;
}

static bool make_folder(const char *parent) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" PREFIX "XXXXXX", parent);
    return mkdtemp(path) && enter_folder(path);
}

/* Judged by trying, since ramfs reports no free space and still works. */
static Error begin_work(const char *parent) {
    if (!write_all(workdir.journal, "\n", 1) || ftruncate(workdir.journal, 0))
        return system_failure("%s", parent);
    undo_use(workdir.journal);
    shelf_place_in(parent);
    return access("journal", X_OK) ? failure("%s is noexec", parent) : NULL;
}

static Error try_folder(const char *parent) {
    sweep(parent);
    /* Until it is locked, another probe may sweep it away. */
    for (int tries = 1; !make_folder(parent); tries++) {
        if (errno != ENOENT || tries == MOST_TRIES) return system_failure("%s", parent);
        workdir_close();
    }
    return begin_work(parent);
}

int64_t workdir_room(void) {
    struct statfs status;
    if (statfs(".", &status) || !status.f_blocks) return -1;
    return (int64_t)status.f_bavail * (int64_t)status.f_bsize;
}

static bool is_in_memory(void) {
    struct statfs status;
    return statfs(".", &status) == 0 &&
           (status.f_type == TMPFS_MAGIC || (uint32_t)status.f_type == RAMFS_MAGIC);
}

static void describe(Buffer *reply) {
    put_text(reply, workdir.path);
    put_number(reply, workdir_room());
    put_number(reply, is_in_memory());
}

Error workdir_open(Words *arguments, Buffer *reply) {
    char causes[768] = "";
    while (arguments->size) {
        workdir_close();
        Error error = try_folder(take_text(arguments));
        if (!error) {
            describe(reply);
            return NULL;
        }
        size_t used = strlen(causes);
        snprintf(causes + used, sizeof causes - used, "%s%s", used ? ", " : "", error);
    }
    workdir_close();
    return failure("no usable work folder (%s)", causes);
}

static const char *lasting_path(const char *parent) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" LASTING_PREFIX "%u", parent, (unsigned)geteuid());
    return path;
}

/* In a shared folder, somebody else may have taken the name. */
static bool is_own_folder(const char *path) {
    struct stat status;
    if (lstat(path, &status)) return false;
    errno = EEXIST;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* It has the same path after a power cut, and no sweep takes it. Only the holder of the board's
 * lock may ask for it, or drop it. */
Error workdir_open_lasting(Words *arguments, Buffer *reply) {
    const char *parent = take_text(arguments), *path = lasting_path(parent);
    bool resumes = take_number(arguments);
    workdir_close();
    if (!resumes && is_own_folder(path)) trees_remove(AT_FDCWD, path);
    bool is_there = resumes ? is_own_folder(path) : !mkdir(path, 0700);
    Error error = is_there && enter_folder(path) ? begin_work(parent) : system_failure("%s", path);
    if (error)
        workdir_close();
    else
        describe(reply);
    return error;
}

/* Removes what a run left that ended while the power was off. */
Error workdir_drop_lasting(Words *arguments, Buffer *reply) {
    (void)reply;
    const char *path = lasting_path(take_text(arguments));
    if (!is_own_folder(path)) return NULL;
    scratch_remove(path);
    trees_remove(AT_FDCWD, path);
    return NULL;
}

Error workdir_remove(Words *arguments, Buffer *reply) {
    (void)reply;
    if (!*workdir.path) return failure("no work folder is open");
    trees_remove(AT_FDCWD, take_text(arguments));
    return NULL;
}

void workdir_close(void) {
    if (*workdir.path) scratch_remove(workdir.path);
    if (*workdir.path && chdir("/") == 0) trees_remove(AT_FDCWD, workdir.path);
    if (workdir.journal >= 0) close(workdir.journal);
    if (workdir.lock >= 0) close(workdir.lock);
    *workdir.path = 0;
    workdir.lock = -1;
    workdir.journal = -1;
    undo_use(-1);
}
