/* What the subject does with a watched file, and whether it reads its standard input. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "architecture.h"
#include "calls.h"
#include "events.h"
#include "exposure.h"
#include "kernel_features.h"
#include "procfs.h"
#include "step.h"
#include "streams.h"
#include "tasks.h"

enum { MOST_RANGES = 20000, EXCERPT_SIZE = 64, EXCERPTS = 3, AT_POSITION = -1 };
#define LARGEST_SEARCHED (UINT64_C(2) << 30) /* bytes in a mapping */

static struct {
    const char *path; /* or NULL */
    struct stat file;
    int64_t cut_at;             /* for "cut-when-mapped", or -1 */
    int64_t read_from, read_to; /* adjoining reads, which are reported as one range */
    int64_t ranges;             /* so far */
    bool is_struck;             /* the step "strike" has run */
    bool was_mapped;
    bool was_touched[2]; /* before the strike, and after it */
    bool awaits_input_read;
} watched = {.cut_at = -1};

static Error watch_file(Words *arguments) {
    watched.path = take_text(arguments);
    calls_want(CALL_READS | CALL_MAPS);
    if (stat(watched.path, &watched.file)) return system_failure("cannot watch %s", watched.path);
    return NULL;
}
STEP("watch-file", watch_file, "path:text");

static Error watch_input(Words *arguments) {
    (void)arguments;
    watched.awaits_input_read = true;
    calls_want(CALL_READS);
    return NULL;
}
STEP("watch-input", watch_input, "");

/* The watched file is cut to this size as soon as more of it is mapped. A touch of the rest then
 * shows, as SIGBUS. */
static Error cut_when_mapped(Words *arguments) {
    watched.cut_at = take_number(arguments);
    return NULL;
}
STEP("cut-when-mapped", cut_when_mapped, "size:number");

static bool is_watched(pid_t tid, int fd) {
    struct stat file;
    if (!watched.path || !descriptor_stat(tid, fd, &file)) return false;
    return file.st_dev == watched.file.st_dev && file.st_ino == watched.file.st_ino;
}

/* By name and inode, since an overlay or a subvolume gives a mapping another device than it gives
 * the file. */
static bool maps_watched(const Mapping *mapping) {
    const char *slash = strrchr(watched.path, '/');
    const char *name = slash ? slash + 1 : watched.path;
    size_t size = strlen(name);
    if (mapping->inode != watched.file.st_ino || mapping->name.size <= size) return false;
    return !memcmp(mapping->name.data + mapping->name.size - size, name, size);
}

static void report_range(void) {
    if (watched.read_to > watched.read_from && watched.ranges++ < MOST_RANGES) {
        Buffer *words = event("read");
        put_number(words, watched.read_from);
        put_number(words, watched.read_to);
        put_number(words, watched.is_struck);
    }
    watched.read_from = watched.read_to = 0;
}

void exposure_report_file(void) { report_range(); }

/* The bytes that a call asks for, whether or not they are there to be had. */
typedef struct {
    int64_t offset; /* or AT_POSITION, for that of the descriptor */
    uint64_t size;
} Extent;

/* Of readv and its kin. Each part is two of the thread's words: an address and a size. */
static int64_t size_of_vector(pid_t tid, const Registers *call) {
    enum { MOST_PARTS = 1024 };
    static uint64_t words[2 * MOST_PARTS];
    const size_t part_size = 2 * call->word_size;
    size_t count = call->arguments[2] < MOST_PARTS ? call->arguments[2] : MOST_PARTS;
    count = read_memory(tid, call->arguments[1], words, count * part_size) / part_size;
    int64_t size = 0;
    for (size_t i = 0; i < count; i++) size += word_at(words, 2 * i + 1, call->word_size);
    return size;
}

static int64_t offset_in_memory(pid_t tid, unsigned long address, size_t size) {
    int64_t offset = 0;
    if (!address || !read_memory(tid, address, &offset, size)) return AT_POSITION;
    return offset;
}

/* On a 32-bit machine it takes two arguments. */
static int64_t offset_in_registers(const unsigned long *halves) {
    if (sizeof *halves == sizeof(int64_t)) return halves[0];
    return (uint64_t)halves[1] << 32 | halves[0];
}

static bool is_sendfile(long number) {
#if defined(SYS_sendfile64)
    if (number == SYS_sendfile64) return true;
#endif
    return number == SYS_sendfile;
}

static Extent extent_of(pid_t tid, const Registers *call) {
    const unsigned long *argument = call->arguments;
    switch (call->number) {
    case SYS_read:
        return (Extent){AT_POSITION, argument[2]};
    case SYS_pread64:
        return (Extent){offset_in_registers(argument + ARCH_PREAD_OFFSET), argument[2]};
    case SYS_readv:
        return (Extent){AT_POSITION, size_of_vector(tid, call)};
    case SYS_preadv:
    case SYS_preadv2:
        return (Extent){offset_in_registers(argument + 3), size_of_vector(tid, call)};
    case SYS_splice:
    case SYS_copy_file_range:
        return (Extent){offset_in_memory(tid, argument[1], sizeof(int64_t)), argument[4]};
    case SYS_sendfile:
        return (Extent){offset_in_memory(tid, argument[2], call->word_size), argument[3]};
    default: /* sendfile64 */
        return (Extent){offset_in_memory(tid, argument[2], sizeof(int64_t)), argument[3]};
    }
}

void exposure_note_read(pid_t tid, const Registers *call) {
    static Buffer info;
    int fd = call->arguments[is_sendfile(call->number) ? 1 : 0];
    struct stat file;
    if (watched.awaits_input_read && descriptor_stat(tid, fd, &file) && streams_is_stdin(&file)) {
        event("read-input");
        watched.awaits_input_read = false;
    }
    if (!is_watched(tid, fd)) return;

    Extent extent = extent_of(tid, call);
    if (extent.offset == AT_POSITION && read_file(&info, "/proc/%d/fdinfo/%d", tid, fd))
        extent.offset = sum_field(info.data, "pos:");
    if (extent.offset < 0) return;
    if (extent.offset < watched.read_from || extent.offset > watched.read_to) {
        report_range();
        watched.read_from = watched.read_to = extent.offset;
    }
    if (extent.size > INT32_MAX) extent.size = INT32_MAX;
    watched.read_to = larger(watched.read_to, extent.offset + extent.size);
}

void exposure_note_mapping(pid_t tid, const Registers *call) {
    enum { LENGTH = 1, FD = 4, OFFSET = 5 }; /* among the arguments of mmap */
    if (!is_watched(tid, call->arguments[FD])) return;
    if (!watched.was_mapped) event("mapped");
    watched.was_mapped = true;
    uint64_t offset = (uint64_t)call->arguments[OFFSET] * ARCH_MMAP_OFFSET_UNIT;
    if (watched.cut_at >= 0 && offset + call->arguments[LENGTH] > (uint64_t)watched.cut_at)
        truncate(watched.path, watched.cut_at);
}

void exposure_note_bus_error(pid_t tid, uintptr_t address) {
    if (!watched.path || watched.was_touched[watched.is_struck]) return;
    Mapping mapping;
    if (!mapping_at(tid, address, &mapping) || !maps_watched(&mapping)) return;
    put_number(event("touched"), watched.is_struck);
    watched.was_touched[watched.is_struck] = true;
}

/* The start, the middle and the end of a part of the file. */
typedef struct {
    char bytes[EXCERPTS][EXCERPT_SIZE];
    size_t size; /* of each */
    bool is_found[EXCERPTS];
} Excerpts;

static bool read_excerpts(Excerpts *excerpts, int64_t offset) {
    int64_t length = watched.file.st_size - offset;
    if (length <= 0) return false;
    ssize_t size = excerpts->size = smaller(length, EXCERPT_SIZE);
    int fd = open(watched.path, O_RDONLY | O_CLOEXEC);
    bool are_read = true;
    for (int i = 0; i < EXCERPTS; i++) {
        off_t start = offset + (length - size) * i / (EXCERPTS - 1);
        if (pread(fd, excerpts->bytes[i], size, start) != size) are_read = false;
    }
    close(fd);
    return are_read;
}

/* Marks those of the excerpts that the mapping holds. */
static void search(pid_t tid, const Mapping *mapping, Excerpts *excerpts) {
    static char chunk[256 << 10];
    const size_t stride = sizeof chunk - EXCERPT_SIZE; /* an excerpt may straddle two chunks */
    for (uint64_t address = mapping->start; address < mapping->end; address += stride) {
        size_t size =
            read_memory(tid, address, chunk, smaller(mapping->end - address, sizeof chunk));
        for (int i = 0; i < EXCERPTS; i++)
            if (!excerpts->is_found[i])
                excerpts->is_found[i] = memmem(chunk, size, excerpts->bytes[i], excerpts->size);
    }
}

/* The bytes of the subject's own memory in a mapping. Without smaps, the most that it may hold. */
static int64_t anonymous_in(const Mapping *mapping) {
    if (kernel_has_smaps()) return mapping->anonymous;
    bool is_readable = mapping->access[0] == 'r';
    bool may_be_own = mapping->inode ? mapping_is_writable(mapping) : is_readable;
    return may_be_own && !mapping_is_shared(mapping) ? mapping->end - mapping->start : 0;
}

/* Whether the excerpts from `offset` on are all in the subject's own memory, and there is enough of
 * that to hold the file. */
static bool is_copied(const pid_t *tids, size_t count, int64_t offset) {
    static Buffer smaps;
    Excerpts excerpts = {0};
    if (!read_excerpts(&excerpts, offset)) return false;
    int64_t anonymous = 0;
    for (size_t i = 0; i < count; i++) {
        read_file(&smaps, kernel_has_smaps() ? "/proc/%d/smaps" : "/proc/%d/maps", tids[i]);
        Mapping mapping;
        for (const char *next = smaps.data; mappings_next(&next, &mapping);) {
            if (!anonymous_in(&mapping) || maps_watched(&mapping)) continue;
            if (mapping.end - mapping.start > LARGEST_SEARCHED) continue;
            anonymous += anonymous_in(&mapping);
            search(tids[i], &mapping, &excerpts);
        }
    }
    for (int i = 0; i < EXCERPTS; i++)
        if (!excerpts.is_found[i]) return false;
    return anonymous >= watched.file.st_size;
}

static bool is_mapped_past(const pid_t *tids, size_t count, uint64_t offset) {
    for (size_t i = 0; i < count; i++) {
        Mapping mapping;
        for (const char *next = mappings_read(tids[i]); mappings_next(&next, &mapping);) {
            uint64_t end = mapping.offset + (mapping.end - mapping.start);
            if (maps_watched(&mapping) && end > offset) return true;
        }
    }
    return false;
}

/* The watched file is about to be damaged from this offset on. Reports whether that part is mapped,
 * and copied. */
static Error strike(Words *arguments) {
    static pid_t spaces[MOST_TASKS];
    uint64_t offset = take_number(arguments);
    size_t count = tasks_address_spaces(spaces);
    bool is_mapped = is_mapped_past(spaces, count, offset);
    bool has_copy = is_mapped && is_copied(spaces, count, offset);
    report_range();
    watched.is_struck = true;
    Buffer *words = event("struck");
    put_number(words, is_mapped);
    put_number(words, has_copy);
    return NULL;
}
STEP("strike", strike, "offset:number");
