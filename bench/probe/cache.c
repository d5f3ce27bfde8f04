/* Files kept from one run to the next, beside the work folder and named by their SHA-256. Nothing
 * depends on them: each is hashed again before it is used, and a file that cannot be kept is simply
 * sent again next time. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file_hash.h"
#include "requests.h"

enum { BLOCK_SIZE = 4096 };

static struct {
    int64_t capacity; /* bytes, as the host has set it */
} limit;

static const char *folder(void) {
    static char path[64];
    snprintf(path, sizeof path, "../hilbench-cache-%u", (unsigned)geteuid());
    return path;
}

/* In a shared folder such as /tmp, somebody else may have taken the name. */
static DIR *open_cache(void) {
    DIR *cache = fdopendir(open(folder(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!cache) return NULL;
    struct stat status;
    if (fstat(dirfd(cache), &status) == 0 && status.st_uid == geteuid()) return cache;
    closedir(cache);
    return NULL;
}

/* Returns the room that the files take, and names the one that was used longest ago. */
static int64_t measure(DIR *cache, char oldest[NAME_MAX + 1]) {
    int64_t total = 0, oldest_use = INT64_MAX;
    rewinddir(cache);
    for (struct dirent *entry; (entry = readdir(cache));) {
        struct stat status;
        if (fstatat(dirfd(cache), entry->d_name, &status, AT_SYMLINK_NOFOLLOW)) continue;
        if (S_ISDIR(status.st_mode)) continue;
        total += (status.st_size / BLOCK_SIZE + 1) * BLOCK_SIZE;
        if (nanoseconds(status.st_mtim) >= oldest_use) continue;
        oldest_use = nanoseconds(status.st_mtim);
        strcpy(oldest, entry->d_name);
    }
    return total;
}

/* Drops the files used longest ago until the rest fit in the capacity, and in as much room as they
 * leave free. */
static void trim(DIR *cache) {
    for (;;) {
        char oldest[NAME_MAX + 1] = "";
        int64_t total = measure(cache, oldest);
        int64_t room = workdir_room();
        bool fits = total <= limit.capacity && (room < 0 || total <= room);
        if (fits || unlinkat(dirfd(cache), oldest, 0)) return;
    }
}

Error cache_open(Words *arguments, Buffer *reply) {
    (void)reply;
    limit.capacity = take_number(arguments);
    DIR *cache = open_cache();
    if (!cache) return NULL;
    trim(cache);
    closedir(cache);
    rmdir(folder()); /* if it is empty */
    return NULL;
}

Error cache_keep(Words *arguments, Buffer *reply) {
    (void)reply;
    const char *name = take_text(arguments);
    struct stat status;
    if (stat(name, &status) || status.st_size >= limit.capacity) return NULL;
    mkdir(folder(), 0700);
    DIR *cache = open_cache();
    if (!cache) return NULL;
    unlinkat(dirfd(cache), name, 0);
    linkat(AT_FDCWD, name, dirfd(cache), name, 0);
    trim(cache);
    closedir(cache);
    return NULL;
}

/* Replies 1 if the file is now in the work folder, under the same name. */
Error cache_recall(Words *arguments, Buffer *reply) {
    const char *name = take_text(arguments);
    DIR *cache = open_cache();
    bool found =
        access(name, F_OK) == 0 || (cache && linkat(dirfd(cache), name, AT_FDCWD, name, 0) == 0);
    if (found && !file_has_hash(name, name)) {
        unlink(name);
        if (cache) unlinkat(dirfd(cache), name, 0);
        found = false;
    }
    if (found) utimensat(AT_FDCWD, name, NULL, 0);
    if (cache) closedir(cache);
    put_number(reply, found);
    return NULL;
}
