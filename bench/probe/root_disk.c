/* A root that QEMU has attached as a disk. What is mounted here stays until the guest is thrown
 * away. */
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "root.h"
#include "step.h"

/* Kernel threads would otherwise work on the disk while the subject runs. */
#define QUIET "noinit_itable,no_prefetch_block_bitmaps"

static bool find_device(const char *serial, char device[PATH_MAX]) {
    static Buffer text;
    glob_t files = {0};
    *device = 0;
    glob("/sys/block/vd*/serial", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && !*device; i++)
        if (read_file(&text, "%s", files.gl_pathv[i]) && !strcmp(text.data, serial))
            snprintf(device, PATH_MAX, "/dev/%s", basename(dirname(files.gl_pathv[i])));
    globfree(&files);
    return *device;
}

static Error mount_disk(const char *serial, const char *place) {
    char device[PATH_MAX];
    if (!find_device(serial, device)) return failure("the guest does not see the root's disk");
    mkdir(place, 0700);
    if (mount(device, place, "ext4", MS_NOATIME, QUIET) &&
        mount(device, place, "ext4", MS_NOATIME, NULL)) /* an old kernel lacks those options */
        return system_failure("cannot mount the root's disk");
    return NULL;
}

/* Makes `name`, in the current directory, a link to `place`. Unless the disk is there already, it
 * mounts the virtio disk that has this serial number. */
static Error use_disk(Words *arguments) {
    const char *serial = take_text(arguments);
    const char *place = take_text(arguments);
    const char *name = take_text(arguments);
    char listing[PATH_MAX];
    snprintf(listing, sizeof listing, "%s/" ROOT_LISTING, place);
    Error error = access(listing, F_OK) ? mount_disk(serial, place) : NULL;
    if (error) return error;
    return symlink(place, name) ? system_failure("cannot make %s", name) : NULL;
}
STEP("use-root-disk", use_disk, "serial:text place:text name:text");
