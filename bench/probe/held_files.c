#include "held_files.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "calls.h"
#include "events.h"
#include "procfs.h"
#include "root.h"
#include "step.h"
#include "tasks.h"

enum { MOST_FILES = 20000, STAT_BLOCK_SIZE = 512 };
#define SYSV_DEVICE ((dev_t)~0ULL) /* ours, to tell a segment's id from an inode */

/* One thing that the subject has made, or opened for writing. */
typedef struct {
    dev_t device;
    uint64_t inode; /* or a segment's id */
    char *path;     /* NULL if it has none */
    bool in_ram;
    Buffer pages_seen; /* a bit for each page ever mapped; only while its size cannot be read */
    int64_t size;
    int64_t before; /* the part that was there before the subject opened it */

    /* These are of the latest reading. */
    bool is_held, has_size;
    int64_t mapped, mapped_to_write;
} HeldFile;

static struct {
    HeldFile *files;
    size_t count, count_in_ram;
    bool on_disk_too;
    bool to_be_listed; /* in the report */
    bool saw_rename;   /* so a file that is not at its path is looked for */
    bool too_many;
    Buffer text; /* the file of /proc last read */
} held;

void held_files_follow(void) { calls_want(CALL_CREATES | CALL_RENAMES); }
void held_files_note_rename(void) { held.saw_rename = true; }
bool held_files_are_in_ram(void) { return held.count_in_ram; }

static Error follow_files(Words *arguments) {
    held_files_follow();
    held.on_disk_too = true;
    held.to_be_listed = take_number(arguments);
    return NULL;
}
STEP("follow-files", follow_files, "list_them:flag");

static HeldFile *find(dev_t device, uint64_t inode) {
    for (size_t i = 0; i < held.count; i++)
        if (held.files[i].inode == inode && held.files[i].device == device) return &held.files[i];
    return NULL;
}

static HeldFile *add(dev_t device, uint64_t inode, bool in_ram) {
    if (held.count == MOST_FILES) {
        held.too_many = true;
        return NULL;
    }
    held.files = realloc(held.files, (held.count + 1) * sizeof *held.files);
    if (!held.files) return NULL;
    HeldFile *file = &held.files[held.count++];
    *file = (HeldFile){.device = device, .inode = inode, .in_ram = in_ram, .before = INT64_MAX};
    if (in_ram) held.count_in_ram++;
    return file;
}

static void set_path(HeldFile *file, const char *path) {
    free(file->path);
    file->path = path ? strdup(path) : NULL;
}

static void set_size(HeldFile *file, int64_t size) {
    file->is_held = file->has_size = true;
    file->size = size;
    if (size < file->before) file->before = size;
}

static int64_t size_of(const struct stat *status) {
    return (int64_t)status->st_blocks * STAT_BLOCK_SIZE;
}

static void note_file(pid_t tid, long fd, int flags) {
    struct stat status;
    struct statfs system;
    if (!descriptor_stat(tid, fd, &status) || !S_ISREG(status.st_mode) ||
        statfs(descriptor_link(tid, fd), &system))
        return;
    uint32_t type = system.f_type;
    bool in_ram = type == TMPFS_MAGIC || type == RAMFS_MAGIC || type == HUGETLBFS_MAGIC;
    bool has_blocks = system.f_blocks; /* /proc and /sys have none */
    if (!in_ram && !(held.on_disk_too && has_blocks)) return;
    HeldFile *file = find(status.st_dev, status.st_ino);
    if (!file) file = add(status.st_dev, status.st_ino, in_ram);
    if (!file) return;
    const char *path = descriptor_path(tid, fd);
    set_path(file, status.st_nlink ? path : NULL);
    set_size(file, size_of(&status));
    /* A file that it would have made counts whole, though an earlier run may have left it there. */
    bool was_deployed = is_in_own_folder(path) || root_holds(path);
    if (flags & O_CREAT && !(flags & O_APPEND) && !was_deployed) file->before = 0;
}

static void note_segment(const Registers *shmget, long id) {
    bool may_be_new = shmget->arguments[0] == IPC_PRIVATE || shmget->arguments[2] & IPC_CREAT;
    if (!may_be_new || find(SYSV_DEVICE, id)) return;
    HeldFile *file = add(SYSV_DEVICE, id, true);
    if (file) set_size(file, 0);
}

void held_files_note_made(pid_t tid, const Registers *call, long result) {
    if (call->number == SYS_shmget) {
        note_segment(call, result);
        return;
    }
    int flags = calls_open_flags(tid, call);
    if (flags & (O_WRONLY | O_RDWR | O_CREAT)) note_file(tid, result, flags);
}

static bool is_at(const HeldFile *file, const char *path, struct stat *status) {
    return lstat(path, status) == 0 && status->st_dev == file->device &&
           status->st_ino == file->inode;
}

static int note_if_lost(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)place;
    HeldFile *file = type == FTW_F ? find(status->st_dev, status->st_ino) : NULL;
    if (file && !file->has_size) {
        set_path(file, path);
        set_size(file, size_of(status));
    }
    return 0;
}

static bool is_folder_on(dev_t device, const char *path) {
    struct stat folder;
    return stat(path, &folder) == 0 && S_ISDIR(folder.st_mode) && folder.st_dev == device;
}

static void climb_to_mount_point(dev_t device, char path[PATH_MAX]) {
    char above[PATH_MAX];
    strcpy(above, path);
    while (is_folder_on(device, dirname(above)) && strcmp(above, path)) strcpy(path, above);
}

/* A renamed file is looked for in all of a file system in RAM. A disk is large, so there it is
 * looked for nearby. */
static void search_near(const HeldFile *file) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", file->path);
    while (strrchr(path, '/') && !is_folder_on(file->device, path)) *strrchr(path, '/') = 0;
    if (file->in_ram) climb_to_mount_point(file->device, path);
    if (*path) nftw(path, note_if_lost, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
    if (!file->has_size) nftw(".", note_if_lost, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
}

static void note_descriptor(pid_t tid, long fd) {
    struct stat status;
    if (!descriptor_stat(tid, fd, &status) || !S_ISREG(status.st_mode)) return;
    HeldFile *file = find(status.st_dev, status.st_ino);
    if (!file) return;
    set_size(file, size_of(&status));
    if (!file->path && status.st_nlink) set_path(file, descriptor_path(tid, fd));
}

static void read_segments(void) {
    read_file(&held.text, "/proc/sysvipc/shm");
    for (const char *line = held.text.data; (line = strchr(line, '\n')); line++) {
        long long id, resident, swap;
        char row[256];
        snprintf(row, sizeof row, "%.255s", line + 1);
        const char *columns = "%*d %lld %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lld %lld";
        if (sscanf(row, columns, &id, &resident, &swap) != 3) continue;
        HeldFile *file = find(SYSV_DEVICE, id);
        if (file) set_size(file, resident + swap);
    }
}

/* Finds each by its name, its id or a descriptor. One that is only mapped gets no size. */
static void read_sizes(bool in_ram) {
    static pid_t processes[MOST_TASKS];
    bool has_nameless = false;
    bool has_segments = false;
    for (HeldFile *file = held.files; file < held.files + held.count; file++) {
        struct stat status;
        if (file->in_ram != in_ram) continue;
        file->is_held = file->has_size = false;
        file->mapped = file->mapped_to_write = 0;
        if (file->path && is_at(file, file->path, &status)) set_size(file, size_of(&status));
    }
    for (HeldFile *file = held.files; file < held.files + held.count; file++) {
        if (file->in_ram != in_ram || file->has_size) continue;
        if (file->path && held.saw_rename) search_near(file);
        if (file->has_size) continue;
        set_path(file, NULL);
        if (file->device == SYSV_DEVICE)
            has_segments = true;
        else
            has_nameless = true;
    }
    if (has_segments) read_segments();
    if (!has_nameless) return;
    for (size_t i = tasks_processes(processes); i--;)
        descriptors_visit(processes[i], note_descriptor);
}

/* Memfds, SysV segments and shared anonymous memory all lie on one hidden tmpfs. */
static dev_t hidden_device(void) {
    static dev_t device;
    if (device) return device;
    void *sample = mmap(NULL, 1, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Mapping mapping;
    for (const char *next = mappings_read(getpid()); mappings_next(&next, &mapping);)
        if (mapping.start == (uintptr_t)sample) device = makedev(mapping.major, mapping.minor);
    munmap(sample, 1);
    return device;
}

/* Only root can ask the size of what is only mapped. Anyone else adds up the pages that any process
 * has had. */
static void count_pages_seen(HeldFile *file, pid_t tid, const Mapping *mapping) {
    Buffer *bits = &file->pages_seen;
    int64_t page_size = sysconf(_SC_PAGESIZE);
    int pagemap = pagemap_open(tid);
    for (uint64_t address = mapping->start; address < mapping->end;) {
        uint64_t entries[PAGEMAP_BATCH];
        ssize_t count = pagemap_read(pagemap, entries, address, mapping->end);
        if (count <= 0) break;
        for (ssize_t i = 0; i < count; i++, address += page_size) {
            size_t page = (mapping->offset + address - mapping->start) / page_size;
            if (!(entries[i] & PAGE_PRESENT)) continue;
            while (bits->size <= page / 8) buffer_add(bits, "", 1);
            bits->data[page / 8] |= 1 << page % 8;
        }
    }
    close(pagemap);
    int64_t seen = 0;
    for (size_t i = 0; i < bits->size; i++)
        seen += __builtin_popcount((uint8_t)bits->data[i]) * page_size;
    if (seen > file->size) file->size = seen;
}

/* What a mapping maps, or NULL if that is not the subject's. Shared anonymous memory is first seen
 * here. */
static HeldFile *file_behind(const Mapping *mapping, dev_t hidden) {
    dev_t device = makedev(mapping->major, mapping->minor);
    if (!device) return NULL;
    if (device != hidden) return find(device, mapping->inode);
    const char *name = mapping->name.data;
    if (starts_with(name, "/SYSV")) return find(SYSV_DEVICE, mapping->inode);
    HeldFile *file = find(device, mapping->inode);
    if (!file && (starts_with(name, "/dev/zero") || starts_with(name, "[anon_shmem"))) {
        file = add(device, mapping->inode, true);
        if (file) file->before = 0;
    }
    return file;
}

/* Returns how much it maps of shared memory that somebody else made. */
static int64_t read_mappings(pid_t tid, bool has_smaps) {
    int64_t of_others = 0;
    dev_t hidden = hidden_device();
    read_file(&held.text, has_smaps ? "/proc/%d/smaps" : "/proc/%d/maps", tid);
    Mapping mapping;
    for (const char *next = held.text.data; mappings_next(&next, &mapping);) {
        HeldFile *file = file_behind(&mapping, hidden);
        int64_t share = larger(mapping.pss - mapping.anonymous, 0);
        if (!file && makedev(mapping.major, mapping.minor) == hidden) of_others += share;
        if (!file || !file->in_ram) continue;
        struct stat status;
        if (!file->has_size && mapping_stat(tid, &mapping, &status))
            set_size(file, size_of(&status));
        file->is_held = true;
        file->mapped += has_smaps ? share : (int64_t)(mapping.end - mapping.start);
        if (mapping_is_writable(&mapping) && mapping_is_shared(&mapping))
            file->mapped_to_write += share;
        if (!file->has_size && mapping.rss) count_pages_seen(file, tid, &mapping);
    }
    return of_others;
}

static void forget_released(bool in_ram) {
    for (size_t i = held.count; i--;) {
        if (held.files[i].in_ram != in_ram || held.files[i].is_held) continue;
        free(held.files[i].path);
        free(held.files[i].pages_seen.data);
        held.files[i] = held.files[--held.count];
        if (in_ram) held.count_in_ram--;
    }
}

void held_files_add_to(Usage *usage, const pid_t *tids, size_t spaces) {
    if (usage->rss <= 0 || (!usage->shared && !held_files_are_in_ram())) return;
    bool has_smaps = usage->source != FROM_STATUS;
    int64_t shared = 0;
    read_sizes(true);
    for (size_t i = 0; i < spaces; i++) shared += read_mappings(tids[i], has_smaps);
    forget_released(true);
    for (const HeldFile *file = held.files; file < held.files + held.count; file++) {
        int64_t made = file->size - file->before;
        if (!file->in_ram) continue;
        if (made > file->mapped) usage->unmapped += made - file->mapped;
        shared += larger(made, file->mapped_to_write);
    }
    usage->rss += usage->unmapped;
    if (usage->pss >= 0) usage->pss += usage->unmapped;
    /* The kernel's own figure also counts programs and data that are only read from a tmpfs. */
    if (has_smaps)
        usage->shared = shared;
    else if (usage->shared >= 0)
        usage->shared += usage->unmapped;
}

int64_t held_files_on_disk(void) {
    int64_t total = 0;
    read_sizes(false);
    forget_released(false);
    for (size_t i = 0; i < held.count; i++)
        if (!held.files[i].in_ram) total += held.files[i].size - held.files[i].before;
    return total;
}

/* What has no name went with the subject. */
static void list_left_in_ram(void) {
    read_sizes(true);
    for (const HeldFile *file = held.files; file < held.files + held.count; file++) {
        const char *name = file->device == SYSV_DEVICE ? "SysV shared memory" : file->path;
        if (file->in_ram && file->is_held && name) put_text(event("left-in-ram"), name);
    }
}

Error held_files_report(void) {
    if (held.too_many)
        return failure("the subject made more files than the limit of %d", MOST_FILES);
    if (!held.to_be_listed) return NULL;
    list_left_in_ram();
    held_files_on_disk(); /* which brings their paths up to date */
    for (size_t i = 0; i < held.count; i++)
        if (!held.files[i].in_ram && held.files[i].path)
            put_text(event("wrote"), held.files[i].path);
    return NULL;
}
