#include "faults.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/inotify.h>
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
    bool entered = unshare(CLONE_NEWNS) == 0 ||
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

Error fault_evict(Words *paths) {
    bool required = take_number(paths);
    while (paths->size) {
        const char *path = take_text(paths);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0) return system_failure("cannot evict %s", path);
        int64_t cached = 1;
        /* Pages that are still being read ahead are passed over, so one try may not be enough. */
        for (int tries = 0; cached > 0 && tries < 20; tries++) {
            if (tries) usleep(20000);
            fdatasync(fd);
            posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
            cached = cached_pages(fd);
        }
        close(fd);
        if (cached && !required) {
            event("cached");
            return NULL;
        }
        if (cached < 0) return unable(system_failure("cannot confirm that %s left the page cache", path));
        if (cached) return unable(failure("%s cannot be evicted from memory; is the work folder on tmpfs?", path));
    }
    return NULL;
}

Error fault_truncate(Words *arguments) {
    const char *path = take_text(arguments);
    struct stat before, after;
    if (stat(path, &before) || truncate(path, before.st_size / 2) || stat(path, &after))
        return unable(system_failure("cannot truncate %s", path));
    if (after.st_size >= before.st_size) return unable(failure("%s is empty, so it cannot be cut", path));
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
        state = state * 6364136223846793005u + 1442695040888963407u; /* Knuth's generator; the high bits are good */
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

Error fault_tmpfs(Words *arguments) {
    const char *folder = take_text(arguments);
    bool full = take_number(arguments);
    Error error = enter_private_mounts();
    if (error) return unable(error);
    /* A size of 0 would mean no limit, so a full one has one page, held by a file with no name. */
    if (mount("hilbench", folder, "tmpfs", 0, full ? "size=1" : ""))
        return unable(system_failure("cannot mount a tmpfs on %s", folder));
    if (!full) return NULL;
    static const char block[4096];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/filler", folder);
    int filler = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (filler < 0 || unlink(path)) return system_failure("cannot fill %s", folder);
    for (int blocks = 0; blocks < 1024; blocks++) {
        if (write_all(filler, block, sizeof block)) continue;
        if (errno != ENOSPC) break;
        event("armed");
        return NULL;
    }
    return failure("%s did not fill up", folder);
}

static int watcher = -1;

Error fault_watch(Words *arguments) {
    const char *path = take_text(arguments);
    watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watcher >= 0 && inotify_add_watch(watcher, path, IN_OPEN | IN_CREATE) >= 0) return NULL;
    return unable(system_failure("cannot watch %s with inotify", path));
}

void fault_report(void) {
    static char notices[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
    for (ssize_t got; watcher >= 0 && (got = read(watcher, notices, sizeof notices)) > 0;) {
        for (const char *at = notices; at < notices + got;) {
            const struct inotify_event *notice = (const struct inotify_event *)at;
            /* Listing a folder is not using it. */
            if (notice->mask & IN_CREATE || (notice->mask & IN_OPEN && !(notice->mask & IN_ISDIR))) {
                event("used");
                return;
            }
            at += sizeof *notice + notice->len;
        }
    }
}
