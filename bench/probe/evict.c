/* Drops files from the page cache, and confirms that they have gone. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "kernel_features.h"
#include "root.h"
#include "step.h"
#include "trees.h"

enum { MOST_TRIES = 20, RETRY_MICROSECONDS = 20000 };

/* For `evict_file`, to which nftw passes nothing of ours. */
static struct {
    bool is_required;
    bool is_synced; /* the whole file system has been, which is far quicker for many files */
    bool lacks_fadvise;
    Error error;
} eviction;

/* How many pages of the file are in memory, or -1. */
static int64_t cached_pages(int fd) {
    enum { WINDOW = 16 << 20, SMALLEST_PAGE = 4096 };
    struct stat status;
    if (fstat(fd, &status)) return -1;
    int64_t cached = 0;
    for (off_t offset = 0; offset < status.st_size; offset += WINDOW) {
        unsigned char pages[WINDOW / SMALLEST_PAGE] = {0};
        size_t size = smaller(status.st_size - offset, WINDOW);
        void *window = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, offset);
        if (window == MAP_FAILED) return -1;
        int result = mincore(window, size, pages);
        munmap(window, size);
        if (result) return -1;
        for (size_t i = 0; i < sizeof pages; i++) cached += pages[i] & 1;
    }
    return cached;
}

/* Returns how many pages are left, or -1. */
static int64_t drop_pages(int fd) {
    /* Pages that are still being read ahead are passed over, so one try may not be enough. */
    for (int tries = 1;; tries++) {
        if (tries > 1 || !eviction.is_synced) fdatasync(fd);
        eviction.lacks_fadvise = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == ENOSYS;
        int64_t cached = cached_pages(fd);
        if (cached <= 0 || tries == MOST_TRIES || eviction.lacks_fadvise) return cached;
        usleep(RETRY_MICROSECONDS);
    }
}

/* Returns 1, which ends the walk, if the file may still be in memory. */
static int evict_file(const char *path, const struct stat *entry, int type, struct FTW *place) {
    (void)place;
    if (type != FTW_F || !S_ISREG(entry->st_mode)) return 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int64_t cached = fd < 0 ? -1 : drop_pages(fd);
    if (cached && !eviction.is_required)
        event("cached");
    else if (cached && eviction.lacks_fadvise)
        eviction.error = unable_without("fadvise");
    else if (cached < 0)
        eviction.error = unable(system_failure("cannot confirm that %s left the page cache", path));
    else if (cached)
        eviction.error =
            unable(failure("%s cannot be evicted from memory; is the work folder on tmpfs?", path));
    close(fd);
    return cached != 0;
}

static int evict_from_root(const char *path, const struct stat *entry, int type,
                           struct FTW *place) {
    if (type == FTW_D) { /* a large root takes a while */
        event("beat");
        events_flush(false);
    }
    return root_holds(path) ? evict_file(path, entry, type, place) : 0;
}

static int evict_root(void) {
    int top = open("/", O_RDONLY | O_CLOEXEC);
    eviction.is_synced = syncfs(top) == 0;
    close(top);
    int result = nftw("/", evict_from_root, DEEPEST_WALK, FTW_PHYS | FTW_MOUNT);
    eviction.is_synced = false;
    return result;
}

/* Returns 1 if some of it may still be in memory. */
static int evict_path(const char *path) {
    if (root_is_entered() && !strcmp(path, "/")) return evict_root();
    if (nftw(path, evict_file, DEEPEST_WALK, FTW_PHYS) > 0) return 1;
    return root_is_entered() && !strcmp(path, ".") ? evict_root() : 0;
}

/* A folder stands for all the files in it, and "." for all the subject's: those of its root too. */
static Error evict(Words *arguments) {
    eviction.is_required = take_number(arguments);
    while (arguments->size)
        if (evict_path(take_text(arguments)) > 0) break;
    return eviction.error;
}
STEP("evict", evict, "required:flag paths:text*");
