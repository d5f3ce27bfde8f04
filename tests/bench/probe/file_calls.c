/* Uses the file `data` through each form of call that an ABI may pass its own way. A sparse file
 * lets the offsets be past 4 GiB, where they take two registers on ARMv7. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define FAR (5LL << 30)
enum { PAGE = 4096, STEP = 1 << 20 };

static char bytes[4 * PAGE];
static struct iovec parts[] = {{bytes, 3}, {bytes, 40}};

static void check(int is_done) {
    if (!is_done) exit(1);
}

static void make(void) { check(!ftruncate(creat("data", 0600), FAR + 8 * STEP)); }

static void read_each_way(void) {
    int fd = open("data", O_RDONLY), sink = open("/dev/null", O_WRONLY);
    check(read(fd, bytes, 10) == 10);
    check(lseek(fd, STEP, SEEK_SET) == STEP && readv(fd, parts, 2) == 43);
    check(pread(fd, bytes, 20, FAR) == 20);
    check(preadv(fd, parts, 2, FAR + STEP) == 43);
    check(sendfile(sink, fd, &(off_t){FAR + 2 * STEP}, 30) == 30);
    long offset[] = {2 * STEP, -1}; /* the old call, whose offset is one word */
    check(syscall(SYS_sendfile, sink, fd, offset, 50) == 50);
}

static void map_far(void) {
    volatile char *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("data", O_RDONLY), FAR);
    check(page != MAP_FAILED);
    exit(*page);
}

/* Four pages, of which each would fall on another if its offset lost a half. */
static void write_each_way(void) {
    int fd = open("data", O_WRONLY);
    check(write(fd, bytes, 1) == 1);
    check(pwrite(fd, bytes, 1, 4LL << 30) == 1);
    check(pwrite(fd, bytes, 1, 1 << 30) == 1);
    check(pwritev(fd, parts, 2, FAR) == 43);
    check(!fsync(fd));
}

int main(int count, char **words) {
    check(count == 2);
    if (!strcmp(words[1], "make")) make();
    if (!strcmp(words[1], "read")) read_each_way();
    if (!strcmp(words[1], "map")) map_far();
    if (!strcmp(words[1], "write")) write_each_way();
    if (!strcmp(words[1], "creat")) check(creat("made", 0600) >= 0);
    if (!strcmp(words[1], "mkdir")) check(!mkdir("folder", 0700));
}
