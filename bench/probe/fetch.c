#include "fetch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "beneath.h"
#include "events.h"
#include "sha256.h"
#include "step.h"

enum { MOST_ENTRIES = 10000, DEEPEST = 32, LONGEST_NAME = 1024, CHUNK = 32 << 10 };
#define MOST_HASHED (INT64_C(1) << 30)
#define HEARTBEAT_EVERY (2 * SECOND)

/* What changes when a file is written or replaced. */
typedef struct {
    int64_t device, inode, size, modified, changed;
} Stamp;

/* One pass over some paths. */
typedef struct {
    bool is_survey; /* it only takes stamps, and reports nothing */
    bool is_output;
    bool hashes;
    int64_t left_to_send, left_to_hash; /* bytes */
    int entries;
    int64_t last_heartbeat;
    const char *path;                       /* as the host gave it */
    char name[LONGEST_NAME + NAME_MAX + 2]; /* of the current entry, below that path */
} Walk;

/* What is reported of one entry. */
typedef struct {
    const char *type;
    int64_t size;
    char digest[SHA256_HEX_SIZE]; /* or "" */
    bool is_sent;                 /* the "file-data" events before it are its whole content */
    bool is_old;                  /* it is as it was before the subject started */
    const char *problem;
} Entry;

static struct {
    Words paths;
    bool hashes;
    int64_t most_sent;
    Buffer stamps; /* of what was there before the start */
} outputs;

static Stamp stamp_of(const struct stat *file) {
    return (Stamp){file->st_dev, file->st_ino, file->st_size, nanoseconds(file->st_mtim),
                   nanoseconds(file->st_ctim)};
}

static bool was_there_before(const struct stat *file) {
    Stamp stamp = stamp_of(file);
    for (size_t at = 0; at < outputs.stamps.size; at += sizeof stamp)
        if (!memcmp(outputs.stamps.data + at, &stamp, sizeof stamp)) return true;
    return false;
}

static void report(const Walk *walk, const Entry *entry) {
    if (walk->is_survey) return;
    Buffer *words = event("file");
    put_number(words, walk->is_output);
    put_text(words, walk->path);
    put_text(words, walk->name);
    put_text(words, entry->type);
    put_number(words, entry->size);
    put_text(words, entry->digest);
    put_number(words, entry->is_sent);
    put_number(words, entry->is_old);
    put_text(words, entry->problem ? entry->problem : "");
    events_flush(false);
}

static void report_problem(const Walk *walk, const char *problem) {
    report(walk, &(Entry){.type = "unknown", .problem = problem});
}

static void report_errno(const Walk *walk) {
    if (errno == ENOENT || errno == ENOTDIR)
        report(walk, &(Entry){.type = "missing"});
    else if (errno == ELOOP)
        report_problem(walk, "lies behind a symbolic link, which is not followed");
    else
        report_problem(walk, system_failure("cannot be read"));
}

/* Hashing sends nothing for a long time, and the host has a deadline. */
static void keep_alive(Walk *walk) {
    bool is_due = now() - walk->last_heartbeat > HEARTBEAT_EVERY;
    if (is_due) {
        walk->last_heartbeat = now();
        event("beat");
    }
    events_flush(is_due);
}

/* To its end and not to its size, which in /proc is 0. */
static void read_content(Walk *walk, int fd, Entry *entry) {
    static char chunk[CHUNK];
    bool sends = walk->left_to_send && entry->size <= walk->left_to_send;
    if (!sends && !walk->hashes) return;
    Sha256 hash;
    sha256_start(&hash);
    int64_t total = 0;
    ssize_t size = 0;
    while (larger(total, entry->size) <= walk->left_to_hash &&
           (size = read(fd, chunk, sizeof chunk)) > 0) {
        total += size;
        sends &= total <= walk->left_to_send;
        if (sends) put_bytes(event("file-data"), chunk, size);
        if (walk->hashes) sha256_add(&hash, chunk, size);
        keep_alive(walk);
    }
    if (size < 0) {
        entry->problem = system_failure("cannot be read");
    } else if (larger(total, entry->size) > walk->left_to_hash) {
        entry->problem = "is past the limit of 1 GiB for all the files together";
    } else {
        entry->size = total;
        entry->is_sent = sends;
        if (sends) walk->left_to_send -= total;
        if (walk->hashes) sha256_finish(&hash, entry->digest);
    }
    walk->left_to_hash -= smaller(total, walk->left_to_hash);
}

static void visit_file(Walk *walk, int folder, const char *name, Entry *entry) {
    struct stat opened;
    int fd = open_beneath(folder, name);
    if (fd < 0 || fstat(fd, &opened))
        entry->problem = system_failure("cannot be read");
    else if (!S_ISREG(opened.st_mode))
        entry->problem = "was replaced while it was being read";
    else
        read_content(walk, fd, entry);
    if (fd >= 0) close(fd);
}

/* Where a link leads is text, which can be compared without going there. */
static void visit_link(int folder, const char *name, Entry *entry) {
    char target[PATH_MAX];
    Sha256 hash;
    sha256_start(&hash);
    sha256_add(&hash, target, larger(readlinkat(folder, name, target, sizeof target), 0));
    sha256_finish(&hash, entry->digest);
}

static const char *type_of(mode_t mode) {
    if (S_ISREG(mode)) return "file";
    if (S_ISDIR(mode)) return "folder";
    if (S_ISLNK(mode)) return "symbolic link";
    if (S_ISFIFO(mode)) return "FIFO";
    return S_ISSOCK(mode) ? "socket" : "device";
}

static void visit(Walk *walk, int folder, const char *name, int depth);

static void visit_children(Walk *walk, int parent, const char *name, int depth) {
    int fd = open_beneath(parent, name);
    DIR *children = fd < 0 ? NULL : fdopendir(fd);
    if (!children) {
        report_problem(walk, system_failure("cannot be read"));
        if (fd >= 0) close(fd);
        return;
    }
    size_t length = strlen(walk->name);
    for (struct dirent *child; walk->entries <= MOST_ENTRIES && (child = readdir(children));) {
        if (!strcmp(child->d_name, ".") || !strcmp(child->d_name, "..")) continue;
        snprintf(walk->name + length, sizeof walk->name - length, "%s%s", length ? "/" : "",
                 child->d_name);
        if (++walk->entries > MOST_ENTRIES)
            report_problem(walk, "and all that follows it are past the limit of 10,000 files");
        else if (depth == DEEPEST)
            report_problem(walk, "is past the limit of 32 folders deep");
        else if (strlen(walk->name) > LONGEST_NAME)
            report_problem(walk, "has a path past the limit of 1,024 bytes");
        else
            visit(walk, fd, child->d_name, depth + 1);
    }
    walk->name[length] = 0;
    closedir(children);
}

/* Only files and folders are opened, since even opening a device may set it going. */
static void visit(Walk *walk, int folder, const char *name, int depth) {
    struct stat file;
    if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW)) {
        report_errno(walk);
        return;
    }
    Entry entry = {.type = type_of(file.st_mode)};
    if (walk->is_survey) {
        Stamp stamp = stamp_of(&file);
        buffer_add(&outputs.stamps, &stamp, sizeof stamp);
    } else {
        entry.is_old = was_there_before(&file);
        if (S_ISLNK(file.st_mode)) visit_link(folder, name, &entry);
        if (S_ISREG(file.st_mode)) {
            entry.size = file.st_size;
            visit_file(walk, folder, name, &entry);
        }
        report(walk, &entry);
    }
    if (S_ISDIR(file.st_mode)) visit_children(walk, folder, name, depth);
}

/* The host has taken any slash off its end. */
static void visit_path(Walk *walk, const char *path) {
    walk->path = path;
    const char *slash = strrchr(path, '/');
    if (!slash || *path == '/') {
        visit(walk, AT_FDCWD, path, 0);
        return;
    }
    char *above = strndup(path, slash - path);
    int folder = open_beneath(AT_FDCWD, above);
    if (folder < 0) {
        report_errno(walk);
    } else {
        visit(walk, folder, slash + 1, 0);
        close(folder);
    }
    free(above);
}

static void visit_paths(Walk walk, Words paths) {
    walk.left_to_hash = MOST_HASHED;
    walk.last_heartbeat = now();
    while (paths.size) visit_path(&walk, take_text(&paths));
}

/* A file that does not fit in what is left of `most_sent` is listed without its content. */
static Error fetch(Words *arguments) {
    int64_t most_sent = take_number(arguments);
    visit_paths((Walk){.left_to_send = most_sent}, *arguments);
    event("fetched");
    events_flush(true);
    return NULL;
}
STEP("fetch", fetch, "most_sent:number path:text");

/* Comes before the start, so that what an earlier run left can be told from this one's work. */
static Error watch_outputs(Words *arguments) {
    outputs.most_sent = take_number(arguments);
    outputs.hashes = take_number(arguments);
    outputs.paths = *arguments;
    visit_paths((Walk){.is_survey = true}, outputs.paths);
    return NULL;
}
STEP("watch-outputs", watch_outputs, "most_sent:number hashes:flag paths:text*");

void fetch_report_outputs(void) {
    Walk walk = {.is_output = true, .hashes = outputs.hashes, .left_to_send = outputs.most_sent};
    visit_paths(walk, outputs.paths);
}
