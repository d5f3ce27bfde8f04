/* A tmpfs in a folder's place, with or without room. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "events.h"
#include "kernel_features.h"
#include "mounts.h"
#include "root.h"
#include "step.h"
#include "trees.h"

#define STAGING "../new-tmpfs"
enum { MOST_FOLDERS_OF_THE_BOARD = 2000, MOST_FILLER_BLOCKS = 1024 };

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
    TmpfsResult staged = mount_new_tmpfs(STAGING);
    if (staged == NO_TMPFS) return unable_without("tmpfs");
    if (staged != MOUNTED || !getcwd(here, sizeof here) || !realpath(folder, place))
        return unable(system_failure("cannot mount a tmpfs on %s", folder));
    if (!strcmp(place, "/")) return unable(failure("a tmpfs cannot take the place of /"));
    /* A folder of the subject's is copied whole. Of one of the board's, such as /tmp, only the
     * sub-folders are. */
    bool is_the_subjects = *folder != '/' || root_restores(place);
    if (!is_the_subjects)
        trees_copy_folders(place, STAGING, MOST_FOLDERS_OF_THE_BOARD);
    else if (!trees_copy(place, STAGING))
        return unable(system_failure("cannot copy %s into a tmpfs", folder));
    if (full) error = fill();
    if (error) return error;
    if (mount(STAGING, place, NULL, MS_MOVE, NULL))
        return unable(system_failure("cannot mount a tmpfs on %s", folder));
    /* Our working directory would otherwise stay the folder that the mount has covered. */
    if (is_the_subjects && chdir(here)) return system_failure("cannot enter %s", here);
    return NULL;
}
STEP("tmpfs", mount_tmpfs, "folder:text full:flag");
