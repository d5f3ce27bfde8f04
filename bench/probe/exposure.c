#include "exposure.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "calls.h"
#include "events.h"
#include "mappings.h"
#include "tasks.h"

enum { MOST_RANGES = 20000, EXCERPT = 64, EXCERPTS = 3, AT_POSITION = -1 };
#define LARGEST_SEARCHED (UINT64_C(2) << 30)

static const char *path, *folder;
static struct stat watched;
static bool awaits_input_read, struck, mapped, touched[2];
static int64_t cut_at = -1, read_from, read_to, ranges, room_before, room_used;
static Buffer text;

Error exposure_watch_file(Words *arguments) {
    path = take_text(arguments);
    calls_want(CALL_READS | CALL_MAPS);
    return stat(path, &watched) ? system_failure("cannot watch %s", path) : NULL;
}

Error exposure_watch_input(Words *arguments) {
    (void)arguments;
    awaits_input_read = true;
    calls_want(CALL_READS);
    return NULL;
}

Error exposure_cut_when_mapped(Words *arguments) {
    cut_at = take_number(arguments);
    return NULL;
}

static bool is_watched(pid_t tid, int fd) {
    struct stat file;
    return path && descriptor_stat(tid, fd, &file) && file.st_dev == watched.st_dev &&
           file.st_ino == watched.st_ino;
}

/* By name too, since an overlay or a subvolume gives a mapping another device than it gives the
 * file. */
static bool maps_watched(const Mapping *m) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    size_t size = strlen(name);
    return m->inode == watched.st_ino && m->name.size > size &&
           !memcmp(m->name.data + m->name.size - size, name, size);
}

static void report_range(void) {
    if (read_to > read_from && ranges++ < MOST_RANGES) {
        Buffer *words = event("read");
        put_number(words, read_from);
        put_number(words, read_to);
        put_number(words, struck);
    }
    read_from = read_to = 0;
}

static int64_t size_of_vector(pid_t tid, unsigned long address, unsigned long count) {
    static struct iovec parts[1024];
    int64_t size = 0;
    size_t got = memory_of(tid, address, parts,
                           (count < COUNT(parts) ? count : COUNT(parts)) * sizeof *parts);
    for (size_t i = 0; i < got / sizeof *parts; i++) size += parts[i].iov_len;
    return size;
}

static int64_t offset_at(pid_t tid, unsigned long address, size_t size) {
    int64_t offset = 0;
    return address && memory_of(tid, address, &offset, size) ? offset : AT_POSITION;
}

/* A 32-bit thread passes it in two registers. */
static int64_t offset_in(const unsigned long *halves) {
    return sizeof(long) == 8 ? (int64_t)halves[0]
                             : (int64_t)((uint64_t)halves[1] << 32 | halves[0]);
}

/* What a call asks for, whether or not it is there to be had. */
void exposure_note_read(pid_t tid, const Registers *call) {
    const unsigned long *argument = call->arguments;
    long number = call->number;
    bool is_copy = number == SYS_splice || number == SYS_copy_file_range;
    bool is_vector = number == SYS_readv || number == SYS_preadv || number == SYS_preadv2;
    bool is_send = !is_copy && !is_vector && number != SYS_read && number != SYS_pread64;
    int fd = argument[is_send];
    struct stat file;
    if (awaits_input_read && descriptor_stat(tid, fd, &file) && streams_is_stdin(&file)) {
        event("read-input");
        awaits_input_read = false;
    }
    if (!is_watched(tid, fd)) return;

    int64_t offset = AT_POSITION;
    uint64_t size =
        is_vector ? (uint64_t)size_of_vector(tid, argument[1], argument[2]) : argument[2];
    if (number == SYS_pread64) offset = offset_in(argument + (sizeof(long) == 8 ? 3 : 4));
    if (number == SYS_preadv || number == SYS_preadv2) offset = offset_in(argument + 3);
    if (is_copy) offset = offset_at(tid, argument[1], 8), size = argument[4];
    if (is_send)
        offset = offset_at(tid, argument[2], number == SYS_sendfile ? sizeof(long) : 8),
        size = argument[3];
    if (offset == AT_POSITION && read_file(&text, "/proc/%d/fdinfo/%d", tid, fd))
        offset = sum_field(text.data, "pos:");
    if (offset < 0) return;
    if (offset < read_from || offset > read_to) {
        report_range();
        read_from = read_to = offset;
    }
    int64_t end = offset + (size < INT32_MAX ? size : INT32_MAX);
    if (end > read_to) read_to = end;
}

void exposure_note_mapping(pid_t tid, const Registers *call) {
    if (!is_watched(tid, call->arguments[4])) return;
    if (!mapped) event("mapped");
    mapped = true;
    uint64_t offset = (uint64_t)call->arguments[5] * (sizeof(long) == 8 ? 1 : 4096);
    if (cut_at >= 0 && offset + call->arguments[1] > (uint64_t)cut_at) truncate(path, cut_at);
}

void exposure_note_bus_error(pid_t tid, uintptr_t address) {
    Mapping m;
    for (const char *next = path && !touched[struck] ? mappings_read(tid) : "";
         mappings_next(&next, &m);) {
        if (address < m.start || address >= m.end || !maps_watched(&m)) continue;
        put_number(event("touched"), struck);
        touched[struck] = true;
    }
}

/* Marks those of the excerpts that the mapping holds. */
static void search(pid_t tid, const Mapping *m, char excerpts[EXCERPTS][EXCERPT], size_t size,
                   bool found[EXCERPTS]) {
    static char chunk[256 << 10];
    for (uint64_t at = m->start; at < m->end; at += sizeof chunk - EXCERPT) {
        size_t got =
            memory_of(tid, at, chunk, m->end - at < sizeof chunk ? m->end - at : sizeof chunk);
        for (int i = 0; i < EXCERPTS; i++)
            found[i] = found[i] || memmem(chunk, got, excerpts[i], size);
    }
}

/* Whether the start, the middle and the end of that part of the file are all in the subject's own
 * memory. */
static bool is_copied(const pid_t *tids, size_t count, int64_t offset) {
    char excerpts[EXCERPTS][EXCERPT];
    bool found[EXCERPTS] = {0};
    int64_t length = watched.st_size - offset, own = 0;
    size_t size = length < EXCERPT ? length : EXCERPT;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (int i = 0; i < EXCERPTS; i++)
        if (pread(fd, excerpts[i], size, offset + (length - size) * i / (EXCERPTS - 1)) !=
            (ssize_t)size)
            size = 0;
    close(fd);
    for (size_t i = 0; size && i < count; i++) {
        read_file(&text, "/proc/%d/smaps", tids[i]);
        Mapping m;
        for (const char *next = text.data; mappings_next(&next, &m);) {
            if (!m.anonymous || maps_watched(&m) || m.end - m.start > LARGEST_SEARCHED) continue;
            own += m.anonymous;
            search(tids[i], &m, excerpts, size, found);
        }
    }
    return found[0] && found[1] && found[2] && own >= watched.st_size;
}

Error exposure_strike(Words *arguments) {
    static pid_t spaces[MOST_TASKS];
    uint64_t offset = take_number(arguments);
    size_t count = tasks_address_spaces(spaces);
    bool is_mapped = false;
    Mapping m;
    for (size_t i = 0; i < count; i++)
        for (const char *next = mappings_read(spaces[i]); mappings_next(&next, &m);)
            is_mapped |= maps_watched(&m) && m.offset + (m.end - m.start) > offset;
    bool has_copy = is_mapped && is_copied(spaces, count, offset);
    report_range();
    struck = true;
    Buffer *words = event("struck");
    put_number(words, is_mapped);
    put_number(words, has_copy);
    return NULL;
}

static int64_t room_in_use(void) {
    struct statfs system;
    return statfs(folder, &system)
               ? 0
               : (int64_t)(system.f_blocks - system.f_bfree) * (int64_t)system.f_bsize;
}

Error exposure_watch_folder(Words *arguments) {
    folder = take_text(arguments);
    room_before = room_in_use();
    calls_want(CALL_RELEASES | CALL_DROPS);
    return NULL;
}

void exposure_note_room(void) {
    if (!folder) return;
    int64_t in_use = room_in_use();
    if (in_use < room_before) room_before = in_use;
    if (in_use - room_before > room_used) room_used = in_use - room_before;
}

void exposure_report(void) {
    report_range();
    exposure_note_room();
    if (folder) put_number(event("room-used"), room_used);
}
