#include "faults.h"

#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"

static bool map_own_id(const char *path, unsigned id) {
    char line[48];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    return write_file(path, line);
}

Error enter_private_mounts(void) {
    unsigned user = geteuid(), group = getegid();
    bool entered =
        unshare(CLONE_NEWNS) == 0 ||
        (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_file("/proc/self/setgroups", "deny") &&
         map_own_id("/proc/self/uid_map", user) && map_own_id("/proc/self/gid_map", group));
    if (entered && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0) return NULL;
    return system_failure("cannot make a private mount namespace");
}

/* How many pages of the file are in memory, or -1. */
static int64_t cached_pages(int fd) {
    enum { WINDOW = 16 << 20 };
    struct stat status;
    if (fstat(fd, &status)) return -1;
    int64_t cached = 0;
    for (off_t at = 0; at < status.st_size; at += WINDOW) {
        unsigned char pages[WINDOW / 4096] = {0};
        size_t size = status.st_size - at < WINDOW ? status.st_size - at : WINDOW;
        void *window = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, at);
        if (window == MAP_FAILED) return -1;
        int result = mincore(window, size, pages);
        munmap(window, size);
        if (result) return -1;
        for (size_t i = 0; i < sizeof pages; i++) cached += pages[i] & 1;
    }
    return cached;
}

static bool eviction_is_required;
static Error eviction_error;

static int evict(const char *path, const struct stat *entry, int type, struct FTW *place) {
    (void)place;
    if (type != FTW_F || !S_ISREG(entry->st_mode)) return 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int64_t cached = fd < 0 ? -1 : 1;
    /* Pages that are still being read ahead are passed over, so one try may not be enough. */
    for (int tries = 0; cached > 0 && tries < 20; tries++) {
        if (tries) usleep(20000);
        fdatasync(fd);
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        cached = cached_pages(fd);
    }
    if (cached && !eviction_is_required)
        event("cached");
    else if (cached < 0)
        eviction_error = unable(system_failure("cannot confirm that %s left the page cache", path));
    else if (cached)
        eviction_error =
            unable(failure("%s cannot be evicted from memory; is the work folder on tmpfs?", path));
    close(fd);
    return cached != 0;
}

/* A folder stands for all the files in it. */
Error fault_evict(Words *paths) {
    eviction_is_required = take_number(paths);
    while (paths->size && nftw(take_text(paths), evict, 16, FTW_PHYS) <= 0) continue;
    return eviction_error;
}

Error fault_truncate(Words *arguments) {
    const char *path = take_text(arguments);
    struct stat before, after;
    if (stat(path, &before) || truncate(path, before.st_size / 2) || stat(path, &after))
        return unable(system_failure("cannot truncate %s", path));
    if (after.st_size >= before.st_size)
        return unable(failure("%s is empty, so it cannot be cut", path));
    event("armed");
    return NULL;
}

/* One byte in each of `count` equal stretches, so that no part of the file is spared. */
Error fault_corrupt(Words *arguments) {
    const char *path = take_text(arguments);
    uint64_t state = take_number(arguments);
    int64_t count = take_number(arguments);
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status)) return unable(system_failure("cannot corrupt %s", path));
    if (!status.st_size) return unable(failure("%s is empty, so it cannot be corrupted", path));
    if (count > status.st_size) count = status.st_size;
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005u +
                1442695040888963407u; /* Knuth's generator; the high bits are good */
        off_t from = status.st_size * i / count, to = status.st_size * (i + 1) / count;
        off_t at = from + (state >> 32) % (to - from);
        unsigned char before, after;
        if (pread(fd, &before, 1, at) != 1) return system_failure("cannot read %s", path);
        after = before ^ (1 + (state >> 24) % 255);
        if (pwrite(fd, &after, 1, at) != 1 || pread(fd, &after, 1, at) != 1 || after == before)
            return system_failure("cannot corrupt %s", path);
    }
    close(fd);
    event("armed");
    return NULL;
}
