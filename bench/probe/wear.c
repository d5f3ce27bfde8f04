#include "wear.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "events.h"
#include "procfs.h"

enum { MOST_FILES = 512, MOST_MAPPED = 256, MOST_LOOSE_RUNS = 4096, PAGE = 4096, MTD_MAJOR = 90 };
#define LARGEST_MAPPED (INT64_C(4) << 30)

/* Pages `first` up to `end`. */
typedef struct {
    int64_t first, end;
} Run;

struct WornFile {
    dev_t device;
    ino_t inode;
    char *path;
    int64_t total, doubtful; /* bytes, up to the last write-back */

    /* Since then. */
    int64_t bytes;
    Buffer runs;        /* Run */
    size_t merged_runs; /* how many there were when they were last merged */
    int64_t dirty;      /* the most bytes that a process's mappings were seen to have dirty */

    /* Only for a file that is mapped. */
    int fd;           /* ours, which outlasts its name; or -1 */
    bool is_writable; /* through a mapping */
    bool sync_cleans; /* its pages. On a tmpfs they stay dirty, so that being dirty shows little */
    bool was_synced;
    Buffer hashes; /* a uint64_t for each page */
};

static struct {
    WornFile files[MOST_FILES];
    size_t count, mapped_count, next_to_evict;
    bool has_given_up;
} wear;

void wear_give_up(const char *why) {
    if (!wear.has_given_up) put_text(event("writes-unknown"), why);
    wear.has_given_up = true;
}

static int compare_runs(const void *left, const void *right) {
    const Run *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* Returns the bytes of the pages that they cover. */
static int64_t merge_runs(WornFile *file) {
    Run *runs = (Run *)file->runs.data;
    size_t count = file->runs.size / sizeof *runs, kept = 0;
    if (count) qsort(runs, count, sizeof *runs, compare_runs);
    for (size_t i = 0; i < count; i++) {
        if (kept && runs[i].first <= runs[kept - 1].end)
            runs[kept - 1].end = larger(runs[kept - 1].end, runs[i].end);
        else
            runs[kept++] = runs[i];
    }
    file->runs.size = kept * sizeof *runs;
    file->merged_runs = kept;
    int64_t pages = 0;
    for (size_t i = 0; i < kept; i++) pages += runs[i].end - runs[i].first;
    return pages * PAGE;
}

static void add_run(WornFile *file, Run run) {
    buffer_add(&file->runs, &run, sizeof run);
    if (file->runs.size / sizeof run > 2 * file->merged_runs + MOST_LOOSE_RUNS) merge_runs(file);
}

static int64_t pages_in(int64_t size) { return (size + PAGE - 1) / PAGE; }

void wear_note_write(WornFile *file, int64_t offset, int64_t size) {
    file->bytes += size;
    add_run(file, (Run){offset / PAGE, pages_in(offset + size)});
}

/* 0 for a page of zeros, and so for one that the file does not have yet. */
static uint64_t hash_of_page(int fd, int64_t page) {
    uint64_t words[PAGE / sizeof(uint64_t)] = {0}, hash = 0;
    if (pread(fd, words, PAGE, page * PAGE) <= 0) return 0;
    for (size_t i = 0; i < COUNT(words); i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

/* The first page from there on that is no hole. */
static int64_t next_with_data(int fd, int64_t page) {
    off_t data = lseek(fd, page * PAGE, SEEK_DATA);
    if (data >= 0) return data / PAGE;
    return errno == ENXIO ? INT64_MAX : page;
}

static void find_changed_pages(WornFile *file, int64_t offset, int64_t size) {
    struct stat status;
    if (fstat(file->fd, &status) || status.st_size > LARGEST_MAPPED) {
        wear_give_up("the subject writes through a mapping to a file of more than 4 GiB");
        return;
    }
    int64_t end = pages_in(offset + smaller(size, status.st_size - offset));
    while ((int64_t)(file->hashes.size / sizeof(uint64_t)) < end)
        buffer_add(&file->hashes, &(uint64_t){0}, sizeof(uint64_t));
    uint64_t *hashes = (uint64_t *)file->hashes.data;
    for (int64_t page = offset / PAGE, data = -1; page < end; page++) {
        if (data < page) data = next_with_data(file->fd, page);
        uint64_t hash = page == data ? hash_of_page(file->fd, page) : 0;
        if (page == data && hash != hashes[page]) add_run(file, (Run){page, page + 1});
        hashes[page] = hash;
    }
}

/* Comparing pages misses one that was stored with the bytes that it had. Being dirty shows that. */
static void write_back(WornFile *file, int64_t offset, int64_t size) {
    if (file->is_writable) find_changed_pages(file, offset, size);
    int64_t certain = larger(file->bytes, merge_runs(file));
    int64_t more = larger(smaller(file->dirty, size) - certain, 0);
    file->total += certain;
    if (file->sync_cleans)
        file->total += more;
    else
        file->doubtful += more;
    file->bytes = file->dirty = file->runs.size = file->merged_runs = 0;
}

static void write_back_whole(WornFile *file) {
    if (file->was_synced && !file->sync_cleans) file->dirty = 0; /* those were charged then */
    write_back(file, 0, INT64_MAX);
}

void wear_write_back_all(void) {
    for (size_t i = 0; i < wear.count; i++) write_back_whole(&wear.files[i]);
}

static void report(WornFile *file) {
    write_back_whole(file);
    if (!file->total && !file->doubtful) return;
    Buffer *words = event("written");
    put_text(words, file->path);
    put_number(words, file->total);
    put_number(words, file->doubtful);
}

void wear_report(void) {
    for (size_t i = 0; i < wear.count; i++) report(&wear.files[i]);
}

static WornFile *free_place(void) {
    if (wear.count < MOST_FILES) return &wear.files[wear.count++];
    WornFile *file;
    do file = &wear.files[wear.next_to_evict++ % MOST_FILES];
    while (file->fd >= 0);
    report(file);
    free(file->path);
    free(file->runs.data);
    return file;
}

static bool is_in_ram(const struct statfs *system) {
    return system->f_type == TMPFS_MAGIC || (uint32_t)system->f_type == RAMFS_MAGIC;
}

static bool is_kernel_interface(const struct statfs *system) {
    static const uint32_t types[] = {
        PROC_SUPER_MAGIC,    SYSFS_MAGIC,   CGROUP_SUPER_MAGIC,  DEBUGFS_MAGIC,
        CGROUP2_SUPER_MAGIC, TRACEFS_MAGIC, ANON_INODE_FS_MAGIC, HUGETLBFS_MAGIC,
    };
    for (size_t i = 0; i < COUNT(types); i++)
        if ((uint32_t)system->f_type == types[i]) return true;
    return false;
}

/* By its name, and not by what is mounted there: the work folder or a guest's /var may be in RAM
 * here and on flash in the product, and a root's /run the other way round. */
static bool is_meant_for_ram(const char *path) {
    if (is_in_own_folder(path)) return false;
    return starts_with(path, "/memfd:") || starts_with(path, "/dev/shm/") ||
           starts_with(path, "/run/");
}

static bool is_storage(pid_t tid, long fd, const struct stat *status) {
    if (S_ISCHR(status->st_mode)) return major(status->st_rdev) == MTD_MAJOR;
    if (!S_ISREG(status->st_mode)) return S_ISBLK(status->st_mode);
    if (is_meant_for_ram(descriptor_path(tid, fd))) return false;
    struct statfs system;
    return statfs(descriptor_link(tid, fd), &system) || !is_kernel_interface(&system);
}

static WornFile *find(const struct stat *status) {
    for (WornFile *file = wear.files; file < wear.files + wear.count; file++)
        if (file->inode == status->st_ino && file->device == status->st_dev) return file;
    return NULL;
}

WornFile *wear_file_of(pid_t tid, long fd) {
    struct stat status;
    if (!descriptor_stat(tid, fd, &status)) {
        if (errno == EACCES || errno == EPERM)
            wear_give_up("the subject hides its descriptors from this user; log in as root");
        return NULL;
    }
    if (!is_storage(tid, fd, &status)) return NULL;
    WornFile *file = find(&status);
    if (!file) {
        file = free_place();
        *file = (WornFile){.device = status.st_dev, .inode = status.st_ino, .fd = -1};
        file->path = strdup(descriptor_path(tid, fd));
    }
    /* It has been emptied, or is a new file with an old number, so its pages will be new ones. */
    if (S_ISREG(status.st_mode) && !status.st_size) write_back_whole(file);
    return file;
}

void wear_note_mapping(WornFile *file, pid_t tid, long fd) {
    struct stat status;
    if (file->fd >= 0 || wear.mapped_count == MOST_MAPPED) {
        if (file->fd < 0) wear_give_up("the subject maps more than 256 files that it may write");
        return;
    }
    if (descriptor_stat(tid, fd, &status) && S_ISREG(status.st_mode))
        file->fd = open(descriptor_link(tid, fd), O_RDONLY | O_CLOEXEC);
    if (file->fd >= 0)
        wear.mapped_count++;
    else
        wear_give_up("the subject may write through a mapping of something that cannot be read");
}

void wear_note_writable(WornFile *file) {
    struct statfs system;
    if (file->is_writable || file->fd < 0 || fstatfs(file->fd, &system)) return;
    file->is_writable = true;
    file->sync_cleans = !is_in_ram(&system) && system.f_type != OVERLAYFS_SUPER_MAGIC;
    fdatasync(file->fd); /* the bench's own copying has left it dirty */
    /* What differs now from nothing at all is not the subject's doing. */
    Buffer written = file->runs;
    file->runs = (Buffer){0};
    find_changed_pages(file, 0, INT64_MAX);
    free(file->runs.data);
    file->runs = written;
}

/* On an overlay or btrfs, a mapping names another device than stat does. */
static bool maps(const Mapping *mapping, const WornFile *file) {
    if (file->fd < 0 || !mapping_is_shared(mapping)) return false;
    if (mapping->inode == file->inode) return true;
    return mapping->name.size == strlen(file->path) && starts_with(mapping->name.data, file->path);
}

WornFile *wear_file_at(pid_t tid, uint64_t address, int64_t *offset) {
    Mapping mapping;
    if (!wear.mapped_count || !mapping_at(tid, address, &mapping)) return NULL;
    *offset = mapping.offset + (address - mapping.start);
    for (WornFile *file = wear.files; file < wear.files + wear.count; file++)
        if (maps(&mapping, file)) return file;
    return NULL;
}

/* With no smaps, any page of a mapping may be dirty. */
static int64_t dirty_bytes(WornFile *file, pid_t tid) {
    static Buffer text, entry;
    bool has_smaps = read_file(&text, "/proc/%d/smaps", tid);
    if (!has_smaps && read_file(&text, "/proc/%d/maps", tid)) file->sync_cleans = false;
    int64_t dirty = 0;
    Mapping mapping;
    const char *start = text.data;
    for (const char *next = start; mappings_next(&next, &mapping); start = next) {
        if (!maps(&mapping, file)) continue;
        entry.size = 0;
        buffer_add(&entry, start, next - start);
        int64_t kibibytes =
            sum_field(entry.data, "Shared_Dirty:") + sum_field(entry.data, "Private_Dirty:");
        dirty += kibibytes >= 0 ? kibibytes * KIB : (int64_t)(mapping.end - mapping.start);
    }
    return dirty;
}

void wear_note_dirty_pages(WornFile *only, pid_t tid) {
    for (WornFile *file = wear.files; file < wear.files + wear.count; file++)
        if (file->is_writable && (!only || file == only))
            file->dirty = larger(file->dirty, dirty_bytes(file, tid));
}

void wear_sync(WornFile *file, pid_t tid, int64_t offset, int64_t size) {
    /* An overlay does not say what lies under it. */
    if (file->dirty && !file->sync_cleans) file->sync_cleans = !dirty_bytes(file, tid);
    file->was_synced = true;
    write_back(file, offset, pages_in(smaller(size, LARGEST_MAPPED)) * PAGE);
}
