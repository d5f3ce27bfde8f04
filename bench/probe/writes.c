#include "writes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "architecture.h"
#include "calls.h"
#include "step.h"
#include "wear.h"

#define WRITE_BACK_EVERY (30 * SECOND)    /* Linux's default for dirty_expire_centisecs */
enum { SYNCING_WRITE_FLAGS = 0x2 | 0x4 }; /* pwritev2's RWF_DSYNC and RWF_SYNC */
enum { AT_POSITION = -1 };

static struct {
    int64_t written_back_at; /* 0 unless writes are being counted */
} writes;

static Error count_writes(Words *arguments) {
    (void)arguments;
    calls_want(CALL_WRITES);
    writes.written_back_at = now();
    return NULL;
}
STEP("count-writes", count_writes, "");

static Error report_writes(Words *arguments) {
    (void)arguments;
    wear_report();
    return NULL;
}
STEP("report-writes", report_writes, "");

void writes_tick(void) {
    if (!writes.written_back_at || now() - writes.written_back_at < WRITE_BACK_EVERY) return;
    wear_write_back_all();
    writes.written_back_at = now();
}

void writes_note_exit(pid_t tid) { wear_note_dirty_pages(NULL, tid); }

static bool copies(const Registers *call) {
    return call->number == SYS_splice || call->number == SYS_copy_file_range;
}

/* Of a call that writes to a descriptor, or syncs one. */
static WornFile *file_of(pid_t tid, const Registers *call) {
    return wear_file_of(tid, (int)call->arguments[copies(call) ? 2 : 0]);
}

/* A number after its name in fdinfo. */
static int64_t descriptor_field(pid_t tid, int fd, const char *key, int base) {
    static Buffer text;
    read_file(&text, "/proc/%d/fdinfo/%d", tid, fd);
    const char *field = strstr(text.data, key);
    return field ? strtoll(field + strlen(key), NULL, base) : 0;
}

static void note_mmap(pid_t tid, const Registers *call) {
    int fd = call->arguments[4];
    WornFile *file = call->arguments[3] & MAP_ANONYMOUS ? NULL : wear_file_of(tid, fd);
    if (!file || (descriptor_field(tid, fd, "flags:", 8) & O_ACCMODE) != O_RDWR) return;
    wear_note_mapping(file, tid, fd);
    if (call->arguments[2] & PROT_WRITE) wear_note_writable(file);
}

bool writes_note_call(pid_t tid, const Registers *call) {
    writes_tick();
    int64_t offset;
    WornFile *file;
    switch (call->number) {
    case SYS_io_uring_setup:
    case SYS_io_setup:
        return true;
    case SYS_sync:
    case SYS_syncfs:
        wear_note_dirty_pages(NULL, tid);
        wear_write_back_all();
        return false;
    case ARCH_MMAP:
        note_mmap(tid, call);
        return false;
    case SYS_mprotect:
        file = wear_file_at(tid, call->arguments[0], &offset);
        if (file) wear_note_writable(file);
        return false;
    case SYS_munmap:
    case SYS_msync:
        file = wear_file_at(tid, call->arguments[0], &offset);
        if (file) wear_note_dirty_pages(file, tid);
        return file && call->number == SYS_msync;
    default:
        file = file_of(tid, call);
        if (file && calls_classes_of(call) & CALL_SYNCS) wear_note_dirty_pages(file, tid);
        return file;
    }
}

/* On a 32-bit machine it takes two arguments. */
static int64_t offset_argument(const Registers *call, int index) {
    if (sizeof(long) == sizeof(int64_t)) return call->arguments[index];
    return call->arguments[index] | (uint64_t)call->arguments[index + 1] << 32;
}

static int64_t offset_written(pid_t tid, const Registers *call, long size) {
    int64_t end;
    if (call->number == SYS_pwrite64) return offset_argument(call, ARCH_PREAD_OFFSET);
    if (call->number == SYS_pwritev || call->number == SYS_pwritev2)
        return offset_argument(call, 3);
    if (copies(call) && call->arguments[3] &&
        read_memory(tid, call->arguments[3], &end, sizeof end))
        return end - size;
    return AT_POSITION;
}

static void note_write(WornFile *file, pid_t tid, const Registers *call, long size) {
    int fd = call->arguments[copies(call) ? 2 : 0];
    int64_t offset = offset_written(tid, call, size);
    if (offset < 0) offset = larger(descriptor_field(tid, fd, "pos:", 10) - size, 0);
    wear_note_write(file, offset, size);
    bool syncs = descriptor_field(tid, fd, "flags:", 8) & (O_DSYNC | O_DIRECT);
    if (call->number == SYS_pwritev2) syncs |= (call->arguments[5] & SYNCING_WRITE_FLAGS) != 0;
    if (syncs) wear_sync(file, tid, offset, size);
}

void writes_note_result(pid_t tid, const Registers *call, long result) {
    if (call->number == SYS_io_uring_setup || call->number == SYS_io_setup) {
        wear_give_up("the subject uses io_uring or AIO, whose writes cannot be seen");
    } else if (call->number == SYS_msync) {
        int64_t offset;
        WornFile *file = wear_file_at(tid, call->arguments[0], &offset);
        if (file) wear_sync(file, tid, offset, call->arguments[1]);
    } else {
        WornFile *file = file_of(tid, call);
        if (file && calls_classes_of(call) & CALL_SYNCS)
            wear_sync(file, tid, 0, INT64_MAX);
        else if (file && result)
            note_write(file, tid, call, result);
    }
}
