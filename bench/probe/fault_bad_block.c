/* A file on a disk with one unreadable block: a file system image, on a loop device, under the
 * device-mapper. Both devices go when the last user does, so the end of the job's mount namespace
 * removes everything. */
#include <errno.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "events.h"
#include "mounts.h"
#include "step.h"

enum { SECTOR = 512, BLOCK = 4096, DEVICE_PATH_SIZE = 32 };
enum { BEFORE_BLOCK, THE_BLOCK, AFTER_BLOCK, SEGMENTS };
#define MOUNT_POINT "../bad-disk"

/* A stretch of the mapped disk. */
typedef struct {
    struct dm_target_spec spec;
    char parameters[48];
} Segment;

/* What an ioctl of the device-mapper takes and gives. */
typedef struct {
    struct dm_ioctl header;
    Segment segments[SEGMENTS];
} MapperMessage;

static Error attach_loop(const char *image, struct stat *device) {
    int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
    int backing = open(image, O_RDWR | O_CLOEXEC);
    int loop = -1;
    char path[DEVICE_PATH_SIZE];
    if (control >= 0 && backing >= 0) {
        snprintf(path, sizeof path, "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
        loop = open(path, O_RDWR | O_CLOEXEC);
    }
    if (loop < 0 || ioctl(loop, LOOP_SET_FD, backing))
        return system_failure("cannot set up a loop device");
    struct loop_info64 settings = {.lo_flags = LO_FLAGS_AUTOCLEAR};
    if (!ioctl(loop, LOOP_SET_STATUS64, &settings) && !fstat(loop, device)) return NULL;
    Error error = system_failure("cannot set up %s", path);
    ioctl(loop, LOOP_CLR_FD);
    return error;
}

static bool tell_mapper(int control, int command, MapperMessage *message, uint32_t flags) {
    message->header = (struct dm_ioctl){
        .version = {4, 0, 0},
        .data_size = sizeof *message,
        .data_start = offsetof(MapperMessage, segments),
        .target_count = command == (int)DM_TABLE_LOAD ? COUNT(message->segments) : 0,
        .flags = flags,
    };
    snprintf(message->header.name, sizeof message->header.name, "hilbench-%d", getpid());
    return ioctl(control, command, message) == 0;
}

static Error map_disk(dev_t loop, int64_t size, int64_t image_offset, bool armed,
                      char device[DEVICE_PATH_SIZE]) {
    int64_t edges[] = {0, image_offset / SECTOR, (image_offset + BLOCK) / SECTOR, size / SECTOR};
    MapperMessage table = {0}, reply = {0};
    for (size_t i = 0; i < COUNT(table.segments); i++) {
        Segment *segment = &table.segments[i];
        bool fails = armed && i == THE_BLOCK;
        segment->spec = (struct dm_target_spec){
            .sector_start = edges[i], .length = edges[i + 1] - edges[i], .next = sizeof *segment};
        strcpy(segment->spec.target_type, fails ? "error" : "linear");
        if (!fails)
            snprintf(segment->parameters, sizeof segment->parameters, "%u:%u %lld", major(loop),
                     minor(loop), (long long)edges[i]);
    }
    int control = open("/dev/mapper/control", O_RDWR | O_CLOEXEC);
    if (control < 0 || !tell_mapper(control, DM_DEV_CREATE, &reply, 0))
        return system_failure("cannot use the device-mapper");
    snprintf(device, DEVICE_PATH_SIZE, "/dev/dm-%u", minor(reply.header.dev));
    bool mapped = tell_mapper(control, DM_TABLE_LOAD, &table, 0) &&
                  tell_mapper(control, DM_DEV_SUSPEND, &reply, 0) &&
                  open(device, O_RDONLY | O_CLOEXEC) >= 0;
    Error error = mapped ? NULL : system_failure("cannot map a disk");
    tell_mapper(control, DM_DEV_REMOVE, &reply, DM_DEFERRED_REMOVE);
    return error;
}

static Error prove_unreadable(const char *path, off_t offset) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool fails = fd >= 0 && pread(fd, &(char){0}, 1, offset) < 0 && errno == EIO;
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    close(fd);
    if (!fails) return failure("reading the bad block of %s gave no EIO", path);
    event("armed");
    return NULL;
}

/* The image holds `path` under the name "file". Its byte `offset` lies in the block at
 * `image_offset` in the image. */
static Error mount_bad_disk(Words *arguments) {
    const char *image = take_text(arguments);
    const char *path = take_text(arguments);
    int64_t offset = take_number(arguments);
    int64_t image_offset = take_number(arguments);
    bool armed = take_number(arguments);
    struct stat loop, file;
    char device[DEVICE_PATH_SIZE];
    if (stat(image, &file)) return system_failure("%s", image);
    Error error = enter_private_mounts();
    if (!error) error = attach_loop(image, &loop);
    if (!error) error = map_disk(loop.st_rdev, file.st_size, image_offset, armed, device);
    if (error) return unable(error);
    mkdir(MOUNT_POINT, 0700);
    if (mount(device, MOUNT_POINT, "ext4", MS_NOATIME, NULL) &&
        mount(device, MOUNT_POINT, "ext2", MS_NOATIME, NULL))
        return unable(system_failure("cannot mount an ext2 file system"));
    if (mount(MOUNT_POINT "/file", path, NULL, MS_BIND, NULL))
        return system_failure("cannot mount over %s", path);
    return armed ? prove_unreadable(path, offset) : NULL;
}
STEP("bad-block", mount_bad_disk,
     "image:text path:text offset:number image_offset:number armed:flag");
