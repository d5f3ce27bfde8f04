/* A tmpfs in a folder's place, with or without room. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "events.h"
#include "mounts.h"
#include "step.h"

#define STAGING "../new-tmpfs"
enum { MOST_FOLDERS_OF_THE_BOARD = 2000, MOST_FILLER_BLOCKS = 1024 };

/* The folder that is being copied. nftw passes nothing of ours to `copy_entry`. */
static struct {
    size_t path_size;
    bool is_the_subjects; /* or else the board's */
    int folders_copied;
} original;

static bool copy_file(const char *from, const char *to, mode_t mode) {
    int in = open(from, O_RDONLY | O_CLOEXEC);
    int out = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
    bool is_copied = copy_content(in, out);
    close(in);
    close(out);
    return is_copied;
}

/* A folder of the subject's is copied whole. Of one of the board's, such as /tmp, only the
 * sub-folders are. Anything but 0 ends the walk. */
static int copy_entry(const char *path, const struct stat *entry, int type, struct FTW *place) {
    char copy[PATH_MAX], link[PATH_MAX] = "";
    snprintf(copy, sizeof copy, STAGING "/%s", path + original.path_size);
    if (!place->level) return 0;
    if (type == FTW_D) mkdir(copy, entry->st_mode | S_IRWXU);
    if (!original.is_the_subjects) {
        if (type == FTW_D) original.folders_copied++;
        return original.folders_copied > MOST_FOLDERS_OF_THE_BOARD;
    }
    if (type == FTW_SL) return readlink(path, link, sizeof link - 1) < 0 || symlink(link, copy);
    if (type == FTW_F && S_ISFIFO(entry->st_mode)) return mkfifo(copy, entry->st_mode);
    return type == FTW_F && S_ISREG(entry->st_mode) && !copy_file(path, copy, entry->st_mode);
}

/* A size of 0 would mean no limit, so it gets one page more than it holds, and a file with no name
 * takes that. */
static Error fill(void) {
    static const char block[4096];
    struct statfs system;
    char size[40];
    if (statfs(STAGING, &system)) return system_failure("cannot measure a tmpfs");
    snprintf(size, sizeof size, "nr_blocks=%llu",
             (unsigned long long)(system.f_blocks - system.f_bfree) + 1);
    int filler = open(STAGING "/hilbench-filler", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (filler < 0 || unlink(STAGING "/hilbench-filler") ||
        mount(NULL, STAGING, NULL, MS_REMOUNT, size))
        return system_failure("cannot fill a tmpfs");
    for (int blocks = 0; blocks < MOST_FILLER_BLOCKS; blocks++) {
        if (write_all(filler, block, sizeof block)) continue;
        if (errno != ENOSPC) break;
        event("armed");
        return NULL;
    }
    return failure("a tmpfs did not fill up");
}

static Error mount_tmpfs(Words *arguments) {
    const char *folder = take_text(arguments);
    bool full = take_number(arguments);
    char here[PATH_MAX], place[PATH_MAX];
    Error error = enter_private_mounts();
    if (error) return unable(error);
    mkdir(STAGING, 0700);
    if (!getcwd(here, sizeof here) || !realpath(folder, place) ||
        mount("hilbench", STAGING, "tmpfs", 0, ""))
        return unable(system_failure("cannot mount a tmpfs on %s", folder));
    original.is_the_subjects = *folder != '/';
    original.path_size = strlen(place);
    if (nftw(place, copy_entry, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT) && original.is_the_subjects)
        return unable(system_failure("cannot copy %s into a tmpfs", folder));
    if (full) error = fill();
    if (error) return error;
    if (mount(STAGING, place, NULL, MS_MOVE, NULL))
        return unable(system_failure("cannot mount a tmpfs on %s", folder));
    /* Our working directory would otherwise stay the folder that the mount has covered. */
    if (original.is_the_subjects && chdir(here)) return system_failure("cannot enter %s", here);
    return NULL;
}
STEP("tmpfs", mount_tmpfs, "folder:text full:flag");
