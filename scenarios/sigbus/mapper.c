/* Maps a file in one of five ways, prints READY, and answers each line with a sum of every byte.
 *
 *   mapper WAY file PATH     reads the model PATH, which should hold 64 KiB
 *   mapper WAY shm FOLDER    writes to a shared pool that it makes in FOLDER
 *   mapper WAY anonymous MIB writes to a private pool of that size
 *
 * It trusts the size that it expects, as a program that trusts its file's header would. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; /* MADV_POPULATE_*, from Linux 5.14 */

static size_t size = 64 << 10; /* the least that RLIMIT_MEMLOCK commonly allows */

static void refuse(const char *what) {
    perror(what);
    exit(1);
}

static int open_pool(const char *folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/mapper-XXXXXX", folder);
    int fd = mkstemp(path);
    if (fd < 0 || unlink(path) || ftruncate(fd, size)) refuse(folder);
    return fd;
}

static unsigned sum_bytes(volatile unsigned char *memory, bool writable) {
    unsigned sum = 0;
    for (size_t at = 0; at < size; at++) {
        if (writable) memory[at] = at;
        sum += memory[at];
    }
    return sum;
}

static unsigned char *map(const char *way, int fd, bool writable) {
    int flags = (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) |
                (strcmp(way, "map-populate") ? 0 : MAP_POPULATE);
    unsigned char *memory = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), flags, fd, 0);
    if (memory == MAP_FAILED) refuse("mmap");
    if (!strcmp(way, "memset")) {
        if (writable) memset(memory, 0, size);
        sum_bytes(memory, false); /* a model cannot be cleared, so it is touched by reading */
    } else if (!strcmp(way, "madv-populate")) {
        if (madvise(memory, size, writable ? POPULATE_WRITE : POPULATE_READ)) refuse("madvise");
    } else if (!strcmp(way, "mlock")) {
        if (mlock(memory, size)) refuse("mlock");
    } else if (strcmp(way, "lazy") && strcmp(way, "map-populate")) {
        fprintf(stderr, "the way is one of lazy, map-populate, memset, madv-populate and mlock\n");
        exit(2);
    }
    return memory;
}

int main(int argc, char **argv) {
    if (argc != 4 ||
        (strcmp(argv[2], "file") && strcmp(argv[2], "shm") && strcmp(argv[2], "anonymous"))) {
        fprintf(stderr,
                "usage: mapper WAY file PATH | mapper WAY shm FOLDER | mapper WAY anonymous MIB\n");
        return 2;
    }
    bool writable = strcmp(argv[2], "file");
    int fd = -1;
    if (!strcmp(argv[2], "anonymous"))
        size = (size_t)atoi(argv[3]) << 20;
    else if ((fd = writable ? open_pool(argv[3]) : open(argv[3], O_RDONLY)) < 0)
        refuse(argv[3]);
    unsigned char *memory = map(argv[1], fd, writable);

    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("READY");
    for (char line[256]; fgets(line, sizeof line, stdin);)
        printf("%u\n", sum_bytes(memory, writable));
    return 0;
}
