#include "core_file.h"

#include <unistd.h>

#include "architecture.h"
#include "events.h"
#include "halt.h"
#include "procfs.h"
#include "snapshot.h"
#include "step.h"

#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define LARGEST_MAPPING (UINT64_C(64) << 30) /* a larger one is a sanitizer's shadow */
#define LONGEST_HALTING (2 * SECOND)

static struct {
    int64_t room; /* bytes of memory that may yet be sent */
    bool is_wanted;
    int64_t time;
    Buffer snapshot;
} core;

bool core_is_wanted(void) { return core.is_wanted; }
int64_t core_time(void) { return core.time; }

static Error keep_core(Words *arguments) {
    core.room = take_number(arguments);
    core.is_wanted = true;
    return NULL;
}
STEP("keep-core", keep_core, "largest:number");

static void add_thread(pid_t tid, const RegisterSet *registers) {
    RegisterSet floats;
    bool is_armv7 = registers_decode(registers).word_size == sizeof(uint32_t);
    registers_read_set(tid, is_armv7 ? NT_ARM_VFP : ARCH_FLOAT_REGISTERS, &floats);
    snapshot_add_thread(&core.snapshot, tid, &(Activity){0}, registers, &floats);
    /* These first, in case the rest is past the limit. */
    snapshot_add_stack(&core.snapshot, tid, registers);
}

static void add_other_threads(const Task *faulted) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    int64_t deadline = now() + LONGEST_HALTING;
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].process != faulted->process || &tasks[i] == faulted || tasks[i].leaving)
            continue;
        RegisterSet registers;
        halt_thread(tasks[i].tid, deadline, &registers);
        if (registers.size) add_thread(tasks[i].tid, &registers);
    }
}

static void send_range(pid_t tid, uint64_t start, uint64_t end) {
    enum { AT_ONCE = 256 * KIB };
    for (; start < end && core.room > 0; start += AT_ONCE) {
        core.room -= snapshot_add_memory(&core.snapshot, tid, start, smaller(end - start, AT_ONCE));
        snapshot_send(&core.snapshot);
        events_flush(false);
    }
}

/* A debugger takes a page that is as its file has it from that file, and one that was never
 * touched is zero. */
static bool is_only_in_memory(uint64_t page, bool has_no_file) {
    return page & PAGE_SWAPPED || (page & PAGE_PRESENT && (has_no_file || !(page & PAGE_OF_FILE)));
}

static bool has_no_file(const Mapping *mapping) {
    static const char deleted[] = " (deleted)"; /* as shared memory is too */
    Words name = mapping->name;
    size_t length = strlen(deleted);
    return name.size >= length && !memcmp(name.data + name.size - length, deleted, length);
}

static void send_mapping(pid_t tid, int pagemap, const Mapping *mapping) {
    uint64_t pages[PAGEMAP_BATCH], page_size = sysconf(_SC_PAGESIZE);
    uint64_t at = mapping->start, run_start = at;
    for (ssize_t count; (count = pagemap_read(pagemap, pages, at, mapping->end)) > 0;)
        for (ssize_t i = 0; i < count; i++, at += page_size) {
            if (is_only_in_memory(pages[i], has_no_file(mapping))) continue;
            send_range(tid, run_start, at);
            run_start = at + page_size;
        }
    send_range(tid, run_start, at);
}

static void send_memory(pid_t tid) {
    int pagemap = pagemap_open(tid);
    Mapping mapping;
    for (const char *next = mappings_read(tid); mappings_next(&next, &mapping);) {
        if (*mapping.access != 'r' || mapping.end - mapping.start > LARGEST_MAPPING) continue;
        if (pagemap >= 0)
            send_mapping(tid, pagemap, &mapping);
        else if (!mapping_is_shared(&mapping) || !mapping.inode || has_no_file(&mapping))
            send_range(tid, mapping.start, mapping.end);
    }
    close_fd(&pagemap);
    if (core.room <= 0)
        snapshot_report_limit("The core file is at its limit of size, and lacks some memory.");
}

void core_send(const Task *task, const RegisterSet *at_fault) {
    int64_t start = now();
    core.is_wanted = false;
    snapshot_add_process(&core.snapshot, "core", task->process, task->tid);
    add_thread(task->tid, at_fault);
    add_other_threads(task);
    snapshot_send(&core.snapshot);
    send_memory(task->tid);
    core.time += now() - start;
}
