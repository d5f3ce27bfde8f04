/* A FUSE file system that is one file, the image. The kernel caches what it reads of it, and hands
 * on every write at once. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "disk.h"

enum { PROTOCOL_MINOR = 26, A_YEAR = 365 * 86400 };

static int fuse;

static void reply(const struct fuse_in_header *request, int error, const void *data, size_t size) {
    struct fuse_out_header header = {sizeof header + size, -error, request->unique};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)data, size}};
    /* Whoever asked may have been killed meanwhile. */
    require(writev(fuse, parts, 2) >= 0 || errno == ENOENT, "cannot answer the kernel");
}

static void greet(const struct fuse_in_header *request) {
    struct fuse_init_out answer = {
        .major = FUSE_KERNEL_VERSION,
        .minor = PROTOCOL_MINOR,
        .max_readahead = LARGEST_TRANSFER,
        .flags = FUSE_BIG_WRITES,
        .max_write = LARGEST_TRANSFER,
    };
    reply(request, 0, &answer, sizeof answer);
}

static void describe(const struct fuse_in_header *request) {
    struct fuse_attr_out answer = {
        .attr_valid = A_YEAR,
        .attr = {.ino = FUSE_ROOT_ID, .size = image_size(), .mode = S_IFREG | 0600, .nlink = 1},
    };
    reply(request, 0, &answer, sizeof answer);
}

static void serve_read(const struct fuse_in_header *request, const struct fuse_read_in *wanted) {
    static char data[LARGEST_TRANSFER];
    int64_t left = image_size() - (int64_t)wanted->offset;
    int64_t size = left < wanted->size ? left : wanted->size;
    if (size < 0) size = 0;
    image_read(data, size, wanted->offset);
    reply(request, 0, data, size);
}

static void serve_write(const struct fuse_in_header *request, const struct fuse_write_in *given) {
    struct fuse_write_out answer = {.size = given->size};
    image_write((const char *)(given + 1), given->size, given->offset);
    reply(request, 0, &answer, sizeof answer);
}

static void serve(const struct fuse_in_header *request) {
    const void *body = request + 1;
    struct fuse_open_out opened = {.open_flags = FOPEN_KEEP_CACHE};
    switch (request->opcode) {
    case FUSE_INIT:
        greet(request);
        break;
    case FUSE_GETATTR:
        describe(request);
        break;
    case FUSE_OPEN:
        reply(request, 0, &opened, sizeof opened);
        break;
    case FUSE_READ:
        serve_read(request, body);
        break;
    case FUSE_WRITE:
        serve_write(request, body);
        break;
    case FUSE_FSYNC: /* which is what a loop device makes of a flush */
        image_flush();
        reply(request, 0, NULL, 0);
        break;
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_INTERRUPT:
        break;
    default:
        reply(request, ENOSYS, NULL, 0);
    }
}

void server_start(void) {
    static _Alignas(8) char request[LARGEST_TRANSFER + BLOCK];
    char options[96];
    fuse = open("/dev/fuse", O_RDWR);
    require(fuse >= 0 && !mknod(SERVED_FILE, S_IFREG | 0600, 0), "cannot use FUSE");
    sprintf(options, "fd=%d,rootmode=%o,user_id=0,group_id=0,max_read=%d", fuse, S_IFREG,
            LARGEST_TRANSFER);
    require(!mount("hilbench", SERVED_FILE, "fuse", MS_NOATIME, options), "cannot mount with FUSE");
    pid_t child = fork();
    require(child >= 0, "cannot start the disk's server");
    if (child) {
        close(fuse); /* so that the server's death fails every request, and hangs none */
        /* Until it has been asked, the kernel takes the file to be empty. */
        require(!stat(SERVED_FILE, &(struct stat){0}), "the disk's server does not answer");
        return;
    }
    /* It must not wait for memory that only its own work can free. */
    prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
    for (;;) {
        if (read(fuse, request, sizeof request) > 0)
            serve((const struct fuse_in_header *)request);
        else
            require(errno == EINTR || errno == ENOENT, "cannot hear the kernel");
    }
}
