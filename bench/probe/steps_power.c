/* The steps that put a folder of the subject's where a power cut can reach it. */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cut_disk.h"
#include "events.h"
#include "mounts.h"
#include "step.h"
#include "trees.h"

enum { BLOCK = 4096 };

static int64_t folder_size;

static int add_size(const char *path, const struct stat *entry, int type, struct FTW *place) {
    (void)path;
    (void)type;
    (void)place;
    folder_size += (entry->st_size / BLOCK + 1) * BLOCK;
    return 0;
}

static Error describe_folder(Words *arguments) {
    const char *folder = take_text(arguments);
    char here[PATH_MAX], path[PATH_MAX];
    struct statfs system;
    if (!getcwd(here, sizeof here) || chdir(folder) || !getcwd(path, sizeof path) ||
        statfs(".", &system) || chdir(here))
        return unable(system_failure("`folder` must exist once `setup` has run; %s", folder));
    nftw(path, add_size, DEEPEST_WALK, FTW_PHYS | FTW_MOUNT);
    Buffer *words = event("folder");
    put_text(words, path);
    put_text(words, here);
    put_number(words, folder_size);
    put_number(words, (uint32_t)system.f_type);
    return NULL;
}
STEP("describe-folder", describe_folder, "folder:text");

/* False at the top. */
static bool go_up(char *path) {
    char *slash = strrchr(path, '/');
    if (!slash || !slash[1]) return false;
    slash[slash == path] = 0;
    return true;
}

/* Of the file system that holds an absolute path or, if that is missing, the folder above it. */
static Error describe_mount(Words *arguments) {
    char point[PATH_MAX], above[PATH_MAX];
    struct stat own, outer;
    struct statvfs system;
    snprintf(point, sizeof point, "%s", take_text(arguments));
    while (stat(point, &own))
        if (!go_up(point)) return system_failure("/");
    if (statvfs(point, &system)) return system_failure("%s", point);
    strcpy(above, point);
    while (go_up(above) && !stat(above, &outer) && outer.st_dev == own.st_dev) strcpy(point, above);
    Buffer *words = event("mount");
    put_text(words, point);
    put_number(words, (system.f_flag & ST_RDONLY) != 0);
    return NULL;
}
STEP("describe-mount", describe_mount, "path:text");

static Error fill_disk(Words *arguments) {
    const char *folder = take_text(arguments);
    char path[PATH_MAX];
    if (!realpath(folder, path) || mkdir(CUT_DISK_FILES, 0755))
        return system_failure("cannot make a folder on the disk");
    if (trees_copy(path, CUT_DISK_FILES)) return NULL;
    return unable(system_failure("cannot copy %s to the disk that is cut; if it holds links,"
                                 " set `folder` to where the subject keeps its state",
                                 folder));
}
STEP("fill-disk", fill_disk, "folder:text");

static Error use_disk(Words *arguments) {
    const char *folder = take_text(arguments);
    char here[PATH_MAX], path[PATH_MAX];
    Error error = enter_private_mounts();
    if (error) return error;
    /* Our working directory would otherwise stay the folder that the mount has covered. */
    if (!getcwd(here, sizeof here) || !realpath(folder, path) ||
        mount(CUT_DISK_FILES, path, NULL, MS_BIND, NULL) || chdir(here))
        return system_failure("cannot mount the disk on %s", folder);
    return NULL;
}
STEP("use-disk", use_disk, "folder:text");

/* As a power cut does to a file in RAM. */
static Error lose_file(Words *arguments) {
    const char *path = take_text(arguments);
    return unlink(path) && errno != ENOENT ? system_failure("cannot remove %s", path) : NULL;
}
STEP("lose-file", lose_file, "path:text");

static Error sync_all(Words *arguments) {
    (void)arguments;
    sync();
    return NULL;
}
STEP("sync", sync_all, "");
