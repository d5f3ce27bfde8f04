#include "trees.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The copy in progress. nftw passes nothing of ours to its callback. */
static struct {
    size_t from_size;
    const char *to;
    int folders_left;
} copying;

static const char *copy_of(const char *path) {
    static char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s/%s", copying.to, path + copying.from_size);
    return copy;
}

static bool copy_folder(const char *path, const struct stat *entry) {
    return !mkdir(copy_of(path), 0700) && !chmod(copy_of(path), entry->st_mode | S_IRWXU);
}

/* It keeps its time, by which Python tells whether a compiled module is current. */
static bool copy_file(const char *path, const struct stat *entry) {
    int in = open(path, O_RDONLY | O_CLOEXEC);
    int out = open(copy_of(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_copied = copy_content(in, out) && !fchmod(out, entry->st_mode) &&
                     !futimens(out, (struct timespec[]){entry->st_atim, entry->st_mtim});
    close(in);
    close(out);
    return is_copied;
}

/* Anything but 0 ends the walk. */
static int copy_entry(const char *path, const struct stat *entry, int type, struct FTW *place) {
    char link[PATH_MAX] = "";
    if (!place->level) return 0;
    if (type == FTW_D) return !copy_folder(path, entry);
    if (type == FTW_SL)
        return readlink(path, link, sizeof link - 1) < 0 || symlink(link, copy_of(path));
    if (type == FTW_F && S_ISFIFO(entry->st_mode)) return mkfifo(copy_of(path), entry->st_mode);
    return type == FTW_F && S_ISREG(entry->st_mode) && !copy_file(path, entry);
}

bool trees_copy(const char *from, const char *to) {
    copying.from_size = strlen(from);
    copying.to = to;
    return !nftw(from, copy_entry, DEEPEST_WALK, FTW_PHYS | FTW_MOUNT);
}

static int copy_if_folder(const char *path, const struct stat *entry, int type, struct FTW *place) {
    if (!place->level || type != FTW_D) return 0;
    copy_folder(path, entry);
    return --copying.folders_left <= 0;
}

void trees_copy_folders(const char *from, const char *to, int most) {
    copying.from_size = strlen(from);
    copying.to = to;
    copying.folders_left = most;
    nftw(from, copy_if_folder, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
}

static void remove_on(dev_t device, int parent, const char *name) {
    struct stat status;
    if (unlinkat(parent, name, 0) == 0 || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW))
        return;
    if (!S_ISDIR(status.st_mode) || (device && status.st_dev != device)) return;
    fchmodat(parent, name, 0700, 0);
    DIR *entries = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!entries) return;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
            remove_on(status.st_dev, dirfd(entries), entry->d_name);
    closedir(entries);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void trees_remove(int parent, const char *name) { remove_on(0, parent, name); }
