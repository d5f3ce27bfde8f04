#include "holdings.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "calls.h"
#include "events.h"
#include "mappings.h"
#include "tasks.h"

enum { MOST_HOLDINGS = 20000 };
#define SYSV_DEVICE ((dev_t) - 1)

typedef struct {
    dev_t device;
    uint64_t inode; /* or a segment's id */
    char *path;     /* NULL if it has none */
    bool in_ram;
    Buffer pages_seen; /* a bit for each page that was ever mapped, kept only while its size cannot
                          be read */
    int64_t size, before; /* the part that was there before the subject opened it */
    /* Of the latest reading: */
    bool is_held, has_size;
    int64_t mapped, mapped_to_write;
} Holding;

static Holding *holdings;
static size_t count, count_in_ram;
static bool on_disk_too, to_be_listed, renamed, searching, too_many;
static Buffer text;

void holdings_follow(void) { calls_want(CALL_CREATES | CALL_RENAMES); }
void holdings_note_rename(void) { renamed = true; }
void holdings_search_descriptors(void) { searching = true; }
bool holdings_are_in_ram(void) { return count_in_ram || searching; }

Error holdings_follow_files(Words *arguments) {
    holdings_follow();
    on_disk_too = true;
    to_be_listed = take_number(arguments);
    return NULL;
}

static Holding *find(dev_t device, uint64_t inode) {
    for (size_t i = 0; i < count; i++)
        if (holdings[i].inode == inode && holdings[i].device == device) return &holdings[i];
    return NULL;
}

static Holding *add(dev_t device, uint64_t inode, bool in_ram) {
    too_many |= count == MOST_HOLDINGS;
    if (count == MOST_HOLDINGS || !(holdings = realloc(holdings, (count + 1) * sizeof *holdings)))
        return NULL;
    holdings[count] =
        (Holding){.device = device, .inode = inode, .in_ram = in_ram, .before = INT64_MAX};
    count_in_ram += in_ram;
    return &holdings[count++];
}

static void set_path(Holding *holding, const char *path) {
    free(holding->path);
    holding->path = path ? strdup(path) : NULL;
}

static void set_size(Holding *holding, int64_t size) {
    holding->is_held = holding->has_size = true;
    holding->size = size;
    if (size < holding->before) holding->before = size;
}

static int64_t size_of(const struct stat *file) { return file->st_blocks * INT64_C(512); }

static void note_file(pid_t tid, long fd, int flags) {
    struct stat file;
    struct statfs system;
    if (!descriptor_stat(tid, fd, &file) || !S_ISREG(file.st_mode) ||
        statfs(descriptor_link(tid, fd), &system))
        return;
    uint32_t type = system.f_type;
    bool in_ram = type == TMPFS_MAGIC || type == RAMFS_MAGIC || type == HUGETLBFS_MAGIC;
    if (!in_ram && (!on_disk_too || !system.f_blocks)) return; /* /proc and /sys have no blocks */
    Holding *holding = find(file.st_dev, file.st_ino);
    if (!holding && !(holding = add(file.st_dev, file.st_ino, in_ram))) return;
    const char *path = descriptor_path(tid, fd);
    set_path(holding, file.st_nlink ? path : NULL);
    set_size(holding, size_of(&file));
    /* A file that it would have made counts whole, though an earlier run may have left it there. */
    if (flags & O_CREAT && !(flags & O_APPEND) && !is_in_own_folder(path)) holding->before = 0;
}

void holdings_note_made(pid_t tid, const Registers *call, long result) {
    if (call->number != SYS_shmget) {
        int flags = calls_open_flags(tid, call);
        if (flags & (O_WRONLY | O_RDWR | O_CREAT)) note_file(tid, result, flags);
    } else if (!find(SYSV_DEVICE, result) &&
               (!call->arguments[0] || call->arguments[2] & 01000)) { /* IPC_CREAT */
        Holding *holding = add(SYSV_DEVICE, result, true);
        if (holding) set_size(holding, 0);
    }
}

static bool is_at(const Holding *holding, const char *path, struct stat *file) {
    return lstat(path, file) == 0 && file->st_dev == holding->device &&
           file->st_ino == holding->inode;
}

static int note_if_lost(const char *path, const struct stat *file, int type, struct FTW *place) {
    (void)place;
    Holding *holding = type == FTW_F ? find(file->st_dev, file->st_ino) : NULL;
    if (holding && !holding->has_size) {
        set_path(holding, path);
        set_size(holding, size_of(file));
    }
    return 0;
}

static bool is_folder_on(dev_t device, const char *path) {
    struct stat folder;
    return stat(path, &folder) == 0 && S_ISDIR(folder.st_mode) && folder.st_dev == device;
}

/* A renamed file is looked for in all of a file system in RAM. A disk is large, so there it is
 * looked for nearby. */
static void search_near(const Holding *holding) {
    char path[PATH_MAX], above[PATH_MAX];
    snprintf(path, sizeof path, "%s", holding->path);
    while (strrchr(path, '/') && !is_folder_on(holding->device, path)) *strrchr(path, '/') = 0;
    for (strcpy(above, path);
         holding->in_ram && is_folder_on(holding->device, dirname(above)) && strcmp(above, path);)
        strcpy(path, above);
    if (*path) nftw(path, note_if_lost, 16, FTW_PHYS | FTW_MOUNT);
    if (!holding->has_size) nftw(".", note_if_lost, 16, FTW_PHYS | FTW_MOUNT);
}

static void note_descriptor(pid_t tid, long fd) {
    struct stat file, link;
    if (!descriptor_stat(tid, fd, &file) || !S_ISREG(file.st_mode)) return;
    Holding *holding = find(file.st_dev, file.st_ino);
    if (holding) set_size(holding, size_of(&file));
    if (holding && !holding->path && file.st_nlink) set_path(holding, descriptor_path(tid, fd));
    if (holding || !searching) return;
    if (lstat(descriptor_link(tid, fd), &link) == 0 && link.st_mode & S_IWUSR)
        note_file(tid, fd, O_CREAT);
}

static void read_segments(void) {
    read_file(&text, "/proc/sysvipc/shm");
    for (const char *line = text.data; (line = strchr(line, '\n')); line++) {
        long long id, resident, swap;
        char row[256];
        snprintf(row, sizeof row, "%.255s", line + 1);
        const char *columns = "%*d %lld %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lld %lld";
        if (sscanf(row, columns, &id, &resident, &swap) != 3) continue;
        Holding *holding = find(SYSV_DEVICE, id);
        if (holding) set_size(holding, resident + swap);
    }
}

/* Finds each by its name, its id or a descriptor. One that is only mapped is left without a size.
 */
static void read_sizes(bool in_ram) {
    static pid_t processes[MOST_TASKS];
    bool has_nameless = searching, has_segments = false;
    for (Holding *holding = holdings; holding < holdings + count; holding++) {
        struct stat file;
        if (holding->in_ram != in_ram) continue;
        holding->is_held = holding->has_size = holding->mapped = holding->mapped_to_write = 0;
        if (holding->path && is_at(holding, holding->path, &file))
            set_size(holding, size_of(&file));
    }
    for (Holding *holding = holdings; holding < holdings + count; holding++) {
        if (holding->in_ram != in_ram || holding->has_size) continue;
        if (holding->path && renamed) search_near(holding);
        if (holding->has_size) continue;
        set_path(holding, NULL);
        *(holding->device == SYSV_DEVICE ? &has_segments : &has_nameless) = true;
    }
    if (has_segments) read_segments();
    for (size_t i = has_nameless ? tasks_processes(processes) : 0; i--;)
        descriptors_visit(processes[i], note_descriptor);
}

/* Memfds, SysV segments and shared anonymous memory all lie on one hidden tmpfs. */
static dev_t hidden_device(void) {
    static dev_t device;
    if (device) return device;
    void *sample = mmap(NULL, 1, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Mapping m;
    for (const char *next = mappings_read(getpid()); mappings_next(&next, &m);)
        if (m.start == (uintptr_t)sample) device = makedev(m.major, m.minor);
    munmap(sample, 1);
    return device;
}

static bool is_named(const Mapping *m, const char *start) {
    return !strncmp(m->name.data, start, strlen(start));
}

/* Only root can ask the size of what is only mapped. Anyone else adds up the pages that any process
 * has had. */
static void count_pages_seen(Holding *holding, pid_t tid, const Mapping *m) {
    Buffer *bits = &holding->pages_seen;
    int64_t page_size = sysconf(_SC_PAGESIZE), seen = 0;
    int pagemap = pagemap_open(tid);
    uint64_t entries[PAGEMAP_BATCH], address = m->start;
    for (ssize_t got;
         address < m->end && (got = pagemap_read(pagemap, entries, address, m->end)) > 0;) {
        for (ssize_t i = 0; i < got; i++, address += page_size) {
            size_t page = (m->offset + address - m->start) / page_size;
            if (!(entries[i] & PAGE_PRESENT)) continue;
            while (bits->size <= page / 8) buffer_add(bits, "", 1);
            bits->data[page / 8] |= 1 << page % 8;
        }
    }
    close(pagemap);
    for (size_t i = 0; i < bits->size; i++)
        seen += __builtin_popcount((uint8_t)bits->data[i]) * page_size;
    if (seen > holding->size) holding->size = seen;
}

/* Returns how much it maps of shared memory that somebody else made. */
static int64_t read_mappings(pid_t tid, bool has_smaps) {
    int64_t of_others = 0;
    dev_t hidden = hidden_device();
    read_file(&text, has_smaps ? "/proc/%d/smaps" : "/proc/%d/maps", tid);
    Mapping m;
    for (const char *next = text.data; mappings_next(&next, &m);) {
        dev_t device = makedev(m.major, m.minor);
        bool is_hidden = device == hidden;
        Holding *holding =
            device ? find(is_hidden && is_named(&m, "/SYSV") ? SYSV_DEVICE : device, m.inode)
                   : NULL;
        if (!holding && is_hidden && (is_named(&m, "/dev/zero") || is_named(&m, "[anon_shmem")) &&
            (holding = add(device, m.inode, true)))
            holding->before = 0;
        int64_t share = m.pss > m.anonymous ? m.pss - m.anonymous : 0;
        if (!holding && is_hidden) of_others += share;
        if (!holding || !holding->in_ram) continue;
        struct stat file;
        if (!holding->has_size && mapping_stat(tid, &m, &file)) set_size(holding, size_of(&file));
        holding->is_held = true;
        holding->mapped += has_smaps ? share : (int64_t)(m.end - m.start);
        if (m.access[1] == 'w' && m.access[3] == 's') holding->mapped_to_write += share;
        if (!holding->has_size && m.rss) count_pages_seen(holding, tid, &m);
    }
    return of_others;
}

static void drop_the_released(bool in_ram) {
    for (size_t i = count; i--;) {
        if (holdings[i].in_ram != in_ram || holdings[i].is_held) continue;
        free(holdings[i].path);
        free(holdings[i].pages_seen.data);
        holdings[i] = holdings[--count];
        count_in_ram -= in_ram;
    }
}

void holdings_add_to(Usage *usage, const pid_t *tids, size_t spaces) {
    if (usage->rss <= 0 || (!usage->shared && !holdings_are_in_ram())) return;
    bool has_smaps = usage->source != FROM_STATUS;
    int64_t shared = 0;
    read_sizes(true);
    for (size_t i = 0; i < spaces; i++) shared += read_mappings(tids[i], has_smaps);
    drop_the_released(true);
    for (const Holding *holding = holdings; holding < holdings + count; holding++) {
        int64_t made = holding->size - holding->before;
        if (!holding->in_ram) continue;
        if (made > holding->mapped) usage->unmapped += made - holding->mapped;
        shared += made > holding->mapped_to_write ? made : holding->mapped_to_write;
    }
    usage->rss += usage->unmapped;
    if (usage->pss >= 0) usage->pss += usage->unmapped;
    /* The kernel's own figure also counts programs and data that are only read from a tmpfs. */
    if (has_smaps)
        usage->shared = shared;
    else if (usage->shared >= 0)
        usage->shared += usage->unmapped;
}

int64_t holdings_on_disk(void) {
    int64_t total = 0;
    read_sizes(false);
    drop_the_released(false);
    for (size_t i = 0; i < count; i++)
        total += holdings[i].in_ram ? 0 : holdings[i].size - holdings[i].before;
    return total;
}

Error holdings_report(void) {
    if (too_many) return failure("the subject made more files than the limit of %d", MOST_HOLDINGS);
    if (to_be_listed) holdings_on_disk();
    for (size_t i = 0; to_be_listed && i < count; i++)
        if (!holdings[i].in_ram && holdings[i].path) put_text(event("wrote"), holdings[i].path);
    return NULL;
}
