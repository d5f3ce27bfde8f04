/* Pools, which are large writable mappings, and how much of each is resident. */
#include <unistd.h>

#include "blocked.h"
#include "events.h"
#include "memory_detail.h"
#include "procfs.h"

enum { SMALLEST_POOL = 64 << 10 };
#define LONGEST_WALK (UINT64_C(8) << 30) /* bytes of address space */

/* Leaves out pages with any of the `unwanted` bits. -1 if pagemap cannot say. */
static int64_t present_bytes(int pagemap, uint64_t address, uint64_t end, uint64_t unwanted) {
    int64_t page_size = sysconf(_SC_PAGESIZE);
    int64_t present = 0;
    if (end - address > LONGEST_WALK) return -1;
    while (address < end) {
        uint64_t entries[PAGEMAP_BATCH];
        ssize_t count = pagemap_read(pagemap, entries, address, end);
        if (count <= 0) return -1;
        for (ssize_t i = 0; i < count; i++, address += page_size)
            if ((entries[i] & (PAGE_PRESENT | unwanted)) == PAGE_PRESENT) present += page_size;
    }
    return present;
}

/* In a private mapping, a page that was only read is still the file's or the shared page of zeros,
 * and the first write to it will need a new one. smaps leaves both out of the anonymous pages. */
static int64_t resident_bytes(int pagemap, const Mapping *pool) {
    bool is_private = !mapping_is_shared(pool);
    int64_t by_smaps = is_private ? pool->anonymous : pool->rss;
    if (!by_smaps) return 0;
    int64_t present = present_bytes(pagemap, pool->start, pool->end, is_private ? PAGE_OF_FILE : 0);
    return present < 0 ? by_smaps : smaller(present, by_smaps);
}

/* The kernel joins a stack to a pool that lies just above it, so only the part below the stack
 * pointer goes. */
static void leave_out_stacks(Mapping *mapping, const uint64_t *pointers, size_t count) {
    uint64_t page_size = sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < count; i++)
        if (mapping_holds(mapping, pointers[i]))
            mapping->start = pointers[i] / page_size * page_size;
}

static bool is_pool(const Mapping *mapping) {
    /* The main stack's pointer is not known while it runs. */
    if (starts_with(mapping->name.data, "[stack]")) return false;
    return mapping_is_writable(mapping) && mapping->end - mapping->start >= SMALLEST_POOL;
}

static void report_pools_of(pid_t tid) {
    static uint64_t stack_pointers[MOST_TASKS];
    static Buffer smaps;
    size_t stack_count = subject_stack_pointers(tid, stack_pointers);
    if (!read_file(&smaps, "/proc/%d/smaps", tid)) return;
    int pagemap = pagemap_open(tid);
    Mapping mapping;
    for (const char *next = smaps.data; mappings_next(&next, &mapping);) {
        leave_out_stacks(&mapping, stack_pointers, stack_count);
        if (!is_pool(&mapping)) continue;
        int64_t resident = resident_bytes(pagemap, &mapping);
        Buffer *words = event("pool");
        put_bytes(words, mapping.name.data, mapping.name.size);
        put_number(words, mapping.end - mapping.start);
        put_number(words, resident);
    }
    put_text(event("pools"), pagemap >= 0 ? "pagemap and smaps" : "smaps");
    close(pagemap);
}

void pools_report(const pid_t *tids, size_t count) {
    for (size_t i = 0; i < count; i++) report_pools_of(tids[i]);
}
