/* Makes a root's tree what its listing says, whether it is empty or a run has changed it.
 *
 * These steps run in the root's folder, while no subject runs. "root-prune" comes first. After it
 * every folder in the tree is a real one, so no later path leads through a link. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "file_hash.h"
#include "root.h"
#include "scratch.h"
#include "step.h"
#include "trees.h"
#include "workdir.h"

enum { PERMISSIONS = 07777, ENTRIES_PER_BEAT = 256 };

/* One file, folder or link of the listing. */
typedef struct {
    const char *path; /* it begins with ROOT_TREE */
    mode_t mode;
    int64_t size, modified; /* in bytes, and in seconds */
    const char *content;    /* a link's target; or a file's SHA-256, if that must be checked */
    bool is_present;
} Entry;

/* What belongs in the tree. */
typedef struct {
    Entry *entries; /* in the order of strcmp, so a folder comes before what it holds */
    size_t count;
    int64_t entered, now; /* a run can have changed the tree only between these dates */
    size_t visited;
} Listing;

static Error read_listing(Listing *listing) {
    static Buffer file, entries;
    struct stat entered;
    struct timespec date;
    if (!read_file(&file, ROOT_LISTING)) return system_failure("cannot read the root's listing");
    for (Words rest = {file.data, file.size}; rest.size;) {
        Words words = take_word(&rest);
        Entry entry = {.path = take_text(&words)};
        entry.mode = take_number(&words);
        entry.size = take_number(&words);
        entry.modified = take_number(&words);
        entry.content = take_text(&words);
        buffer_add(&entries, &entry, sizeof entry);
    }
    clock_gettime(CLOCK_REALTIME, &date);
    *listing = (Listing){
        .entries = (Entry *)entries.data,
        .count = entries.size / sizeof(Entry),
        .entered = stat(ROOT_ENTERED, &entered) ? INT64_MAX : nanoseconds(entered.st_ctim),
        .now = nanoseconds(date),
    };
    return NULL;
}

static void show_life(Listing *listing) {
    if (++listing->visited % ENTRIES_PER_BEAT) return;
    event("beat");
    events_flush(false);
}

static int compare_path(const void *path, const void *entry) {
    return strcmp(path, ((const Entry *)entry)->path);
}

static bool is_link_to(const char *path, const char *target) {
    char actual[PATH_MAX] = "";
    return readlink(path, actual, sizeof actual - 1) > 0 && !strcmp(actual, target);
}

/* A program can set the time of a file's last write, but not that of its last change. A disk from
 * the host may have dates in the future, on a guest that has no clock. */
static bool was_changed(const struct stat *status, const Listing *listing) {
    int64_t changed = nanoseconds(status->st_ctim);
    return changed > listing->entered && changed <= listing->now;
}

static bool is_as_listed(const Entry *entry, const struct stat *status, const Listing *listing) {
    if (S_ISLNK(entry->mode)) return is_link_to(entry->path, entry->content);
    if (S_ISDIR(entry->mode)) return S_ISDIR(status->st_mode);
    return status->st_mode == entry->mode && status->st_size == entry->size &&
           nanoseconds(status->st_mtim) == entry->modified * SECOND &&
           !was_changed(status, listing) &&
           (!*entry->content || file_has_hash(entry->path, entry->content));
}

static Error prune(Listing *listing, int parent, const char *name, const char *path);

static Error prune_folder(Listing *listing, int parent, const char *name, const char *path) {
    DIR *folder = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) return system_failure("cannot read the root's %s", path);
    Error error = NULL;
    char below[PATH_MAX];
    for (struct dirent *child; !error && (child = readdir(folder));) {
        if (!strcmp(child->d_name, ".") || !strcmp(child->d_name, "..")) continue;
        snprintf(below, sizeof below, "%s/%s", path, child->d_name);
        error = prune(listing, dirfd(folder), child->d_name, below);
    }
    closedir(folder);
    return error;
}

/* Removes whatever is not as listed, and marks the rest as present. */
static Error prune(Listing *listing, int parent, const char *name, const char *path) {
    struct stat status;
    show_life(listing);
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW))
        return errno == ENOENT ? NULL : system_failure("cannot read the root's %s", path);
    Entry *entry = bsearch(path, listing->entries, listing->count, sizeof *entry, compare_path);
    if (!entry || !is_as_listed(entry, &status, listing)) {
        trees_remove(parent, name);
        if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW)) return NULL;
        return failure("cannot remove %s, which a run left in the root", path);
    }
    entry->is_present = true;
    if (!S_ISDIR(entry->mode)) return NULL;
    if (status.st_mode != entry->mode) fchmodat(parent, name, entry->mode & PERMISSIONS, 0);
    if (status.st_uid != geteuid()) fchownat(parent, name, geteuid(), getegid(), 0);
    return prune_folder(listing, parent, name, path);
}

static bool make_folder_or_link(const Entry *entry) {
    if (S_ISLNK(entry->mode)) return !symlink(entry->content, entry->path);
    return !mkdir(entry->path, 0700) && !chmod(entry->path, entry->mode & PERMISSIONS);
}

static bool write_new(const char *path, const Buffer *content) {
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && write_all(fd, content->data, content->size) && !close(fd);
}

/* Also makes the folders and links that are missing. The files are left to the host. */
static Error prune_root(Words *arguments) {
    (void)arguments;
    Listing listing;
    Buffer lacking = {0};
    scratch_remove(workdir_path());
    Error error = read_listing(&listing);
    if (!error) error = prune(&listing, AT_FDCWD, ROOT_TREE, ROOT_TREE);
    if (error) return error;
    for (const Entry *entry = listing.entries; entry < listing.entries + listing.count; entry++) {
        bool is_file = S_ISREG(entry->mode);
        buffer_add(&lacking, is_file && !entry->is_present ? "1" : "0", 1);
        if (is_file || entry->is_present) continue;
        if (!make_folder_or_link(entry))
            return system_failure("cannot make the root's %s", entry->path);
        show_life(&listing);
    }
    return write_new(ROOT_LACKING, &lacking) ? NULL : system_failure("cannot restore the root");
}
STEP("root-prune", prune_root, "");

static bool copy_part(int from, off_t offset, int64_t size, int to) {
    enum { CHUNK = 16 << 20 };
    for (off_t end = offset + size; offset < end;)
        if (sendfile(to, from, &offset, smaller(end - offset, CHUNK)) <= 0) return false;
    return true;
}

/* A pack is the contents of some files, end to end. It is in the work folder. */
static Error unpack_file(Words *arguments) {
    char pack[2 * PATH_MAX];
    snprintf(pack, sizeof pack, "%s/%s", workdir_path(), take_text(arguments));
    int64_t offset = take_number(arguments);
    int64_t size = take_number(arguments);
    const char *path = take_text(arguments);
    mode_t mode = take_number(arguments);
    struct timespec modified = {.tv_sec = take_number(arguments)};
    int in = open(pack, O_RDONLY | O_CLOEXEC);
    int out = in < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out < 0 || !copy_part(in, offset, size, out) || fchmod(out, mode & PERMISSIONS) ||
        futimens(out, (struct timespec[]){modified, modified}) || close(out))
        return system_failure("cannot write the root's %s", path);
    close(in);
    return NULL;
}
STEP("root-file", unpack_file,
     "pack:text offset:number size:number path:text mode:number modified:number");

static Error link_file(Words *arguments) {
    const char *original = take_text(arguments);
    const char *path = take_text(arguments);
    return link(original, path) ? system_failure("cannot make the root's %s", path) : NULL;
}
STEP("root-hard-link", link_file, "original:text path:text");

static Error seal_root(Words *arguments) {
    (void)arguments;
    unlink(ROOT_ENTERED);
    return write_new(ROOT_SEAL, &(Buffer){0}) ? NULL : system_failure("cannot seal the root");
}
STEP("root-seal", seal_root, "");
