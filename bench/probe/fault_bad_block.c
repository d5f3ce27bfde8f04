/* A file on a disk with one unreadable block: a file system image, on a loop device, under the
 * device-mapper. Both devices go when the last user does, so the end of the job's mount namespace
 * removes everything. Before Linux 3.13 the mapped disk stays, and the journal removes it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "device_mapper.h"
#include "events.h"
#include "kernel_features.h"
#include "mounts.h"
#include "step.h"
#include "undo.h"

enum { SECTOR = 512, BLOCK = 4096, DEVICE_PATH_SIZE = 32 };
enum { BEFORE_BLOCK, THE_BLOCK, AFTER_BLOCK, SEGMENTS };
#define MOUNT_POINT "../bad-disk"

/* A stretch of the mapped disk. */
typedef struct {
    struct dm_target_spec spec;
    char parameters[48];
} Segment;

/* The request that loads them. */
typedef struct {
    struct dm_ioctl header;
    Segment segments[SEGMENTS];
} MapperTable;

/* Whether opening a device failed for want of its driver. */
static bool is_absent(int error) { return error == ENOENT || error == ENODEV; }

static Error attach_loop(const char *image, struct stat *device) {
    int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
    if (control < 0 && is_absent(errno)) return unable_without("loop");
    int backing = open(image, O_RDWR | O_CLOEXEC);
    int loop = -1;
    char path[DEVICE_PATH_SIZE];
    if (control >= 0 && backing >= 0) {
        snprintf(path, sizeof path, "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
        loop = open(path, O_RDWR | O_CLOEXEC);
    }
    if (loop < 0 || ioctl(loop, LOOP_SET_FD, backing))
        return unable(system_failure("cannot set up a loop device"));
    struct loop_info64 settings = {.lo_flags = LO_FLAGS_AUTOCLEAR};
    if (!ioctl(loop, LOOP_SET_STATUS64, &settings) && !fstat(loop, device)) return NULL;
    Error error = system_failure("cannot set up %s", path);
    ioctl(loop, LOOP_CLR_FD);
    return unable(error);
}

static MapperTable make_table(const char *name, dev_t loop, int64_t size, int64_t image_offset,
                              bool armed) {
    int64_t edges[] = {0, image_offset / SECTOR, (image_offset + BLOCK) / SECTOR, size / SECTOR};
    MapperTable table = {.header = mapper_header(name)};
    table.header.data_size = sizeof table;
    table.header.data_start = offsetof(MapperTable, segments);
    table.header.target_count = COUNT(table.segments);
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
    return table;
}

static Error map_disk(dev_t loop, int64_t size, int64_t image_offset, bool armed,
                      char device[DEVICE_PATH_SIZE]) {
    char name[32];
    snprintf(name, sizeof name, "hilbench-%d", getpid());
    Error error = undo_later_remove_mapped_disk(name);
    if (error) return error;
    struct dm_ioctl created = mapper_header(name), resumed = created, removed = created;
    if (!mapper_ask(DM_DEV_CREATE, &created)) {
        if (is_absent(errno)) return unable_without("device-mapper");
        return unable(system_failure("cannot use the device-mapper"));
    }
    snprintf(device, DEVICE_PATH_SIZE, "/dev/dm-%u", minor(created.dev));
    MapperTable table = make_table(name, loop, size, image_offset, armed);
    if (!mapper_ask(DM_TABLE_LOAD, &table.header) || !mapper_ask(DM_DEV_SUSPEND, &resumed) ||
        open(device, O_RDONLY | O_CLOEXEC) < 0)
        return unable(system_failure("cannot map a disk"));
    removed.flags = DM_DEFERRED_REMOVE;
    mapper_ask(DM_DEV_REMOVE, &removed);
    return NULL;
}

static Error mount_disk(const char *device) {
    mkdir(MOUNT_POINT, 0700);
    if (!mount(device, MOUNT_POINT, "ext4", MS_NOATIME, NULL)) return NULL;
    bool has_ext4 = errno != ENODEV;
    if (!mount(device, MOUNT_POINT, "ext2", MS_NOATIME, NULL)) return NULL;
    if (!has_ext4 && errno == ENODEV) return unable_without("ext2");
    return unable(system_failure("cannot mount an ext2 file system"));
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
    if (error) return unable(error);
    error = attach_loop(image, &loop);
    if (!error) error = map_disk(loop.st_rdev, file.st_size, image_offset, armed, device);
    if (!error) error = mount_disk(device);
    if (error) return error;
    if (mount(MOUNT_POINT "/file", path, NULL, MS_BIND, NULL))
        return system_failure("cannot mount over %s", path);
    return armed ? prove_unreadable(path, offset) : NULL;
}
STEP("bad-block", mount_bad_disk,
     "image:text path:text offset:number image_offset:number armed:flag");
