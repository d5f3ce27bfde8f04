/* A block device with a write cache, as an SD card or an eMMC has. */
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "disk.h"

static struct {
    int served;
    char path[32];
    char run[LARGEST_TRANSFER]; /* blocks that are yet to be written */
    int64_t run_offset, run_size;
} loop;

static const char *attach(void) { return loop.path; }

/* The last close also drops what the kernel has cached of the device. */
static bool detach(void) {
    int fd = open(loop.path, O_RDONLY | O_EXCL);
    return fd >= 0 && !close(fd);
}

static void write_run(void) {
    image_write_behind_device(loop.served, loop.run, loop.run_size, loop.run_offset);
    loop.run_size = 0;
}

/* Each write costs an exchange with the server, so neighbours go together. */
static void write_block(int64_t number, const char *present, const char *wanted) {
    (void)present;
    bool continues = number * BLOCK == loop.run_offset + loop.run_size;
    if (!continues || loop.run_size == LARGEST_TRANSFER) {
        write_run();
        loop.run_offset = number * BLOCK;
    }
    memcpy(loop.run + loop.run_size, wanted, BLOCK);
    loop.run_size += BLOCK;
}

static void write_format(const char *path) {
    struct {
        int64_t number;
        char data[BLOCK];
    } block;
    FILE *format = fopen(path, "rb");
    require(format, path);
    while (fread(&block, sizeof block, 1, format))
        image_write(block.data, BLOCK, block.number * BLOCK);
    fclose(format);
}

const Device *loop_open(int64_t blocks, const char *format) {
    static const Device device = {attach, detach, write_block, write_run};
    image_create(blocks, false);
    write_format(format);
    server_start();
    loop.served = open(SERVED_FILE, O_RDWR);
    int control = open("/dev/loop-control", O_RDWR);
    require(loop.served >= 0 && control >= 0, "cannot use a loop device");
    sprintf(loop.path, "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
    int fd = open(loop.path, O_RDWR);
    require(fd >= 0 && !ioctl(fd, LOOP_SET_FD, loop.served), "cannot set up a loop device");
    /* If flushes did not reach us, a cut would lose what the subject had been promised. */
    errno = ENOTSUP;
    require(!fsync(fd) && image_flushes(), "the loop device does not pass a flush on");
    close(fd);
    return &device;
}
