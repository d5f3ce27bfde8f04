#include "usage.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mappings.h"

static const char *const source_names[] = {"smaps_rollup", "smaps", "status"};
static Buffer text;

const char *usage_source_name(UsageSource source) { return source_names[source]; }

static int64_t bytes(const char *key) {
    int64_t kibibytes = sum_field(text.data, key);
    return kibibytes < 0 ? -1 : kibibytes * 1024;
}

static int64_t or_else(int64_t value, int64_t otherwise) { return value < 0 ? otherwise : value; }

/* Anonymous pages are shared only through fork, so inside the tree, and their shares add up to each page once.
 * Kernels before 5.3 give no shares, and the sum is then an upper bound. */
static void add_process(Usage *total, pid_t tid, bool alone) {
    UsageSource source = FROM_ROLLUP;
    while (source < FROM_STATUS && !(read_file(&text, "/proc/%d/%s", tid, source_names[source]) && bytes("Rss:") > 0))
        source++;
    int64_t rss = -1, pss = 0, anonymous = 0, own = 0, shared = -1, swapped = 0;
    if (source < FROM_STATUS) {
        rss = bytes("Rss:");
        pss = or_else(bytes("Pss:"), 0);
        anonymous = or_else(bytes("Anonymous:"), 0);
        own = alone ? anonymous : or_else(bytes("Pss_Anon:"), anonymous);
        shared = bytes("Pss_Shmem:");
        swapped = or_else(bytes("SwapPss:"), or_else(bytes("Swap:"), 0));
    }
    if (shared < 0) {
        read_file(&text, "/proc/%d/status", tid);
        shared = or_else(bytes("RssShmem:"), 0);
    }
    if (source == FROM_STATUS) {
        rss = bytes("VmRSS:");
        own = anonymous = or_else(bytes("RssAnon:"), rss);
        swapped = or_else(bytes("VmSwap:"), 0);
    }
    if (rss <= 0) return;
    total->rss += rss - anonymous + own;
    total->pss += pss;
    total->anonymous += own;
    total->shared += shared;
    total->swapped += swapped;
    if (source > total->source) total->source = source;
}

typedef struct {
    uint64_t device, inode, offset;
} FilePage;

static void list_file_pages(Buffer *pages, pid_t tid, size_t page_size) {
    static const uint64_t PRESENT_FILE_PAGE = PAGE_PRESENT | PAGE_OF_FILE;
    int pagemap = pagemap_open(tid);
    if (pagemap < 0) return;
    Mapping m;
    for (const char *next = mappings_read(tid); mappings_next(&next, &m);) {
        if (!m.major && !m.minor) continue;
        for (uint64_t address = m.start; address < m.end;) {
            uint64_t entries[PAGEMAP_BATCH];
            ssize_t got = pagemap_read(pagemap, entries, address, m.end);
            if (got <= 0) break;
            for (ssize_t i = 0; i < got; i++, address += page_size) {
                FilePage page = {(uint64_t)m.major << 32 | m.minor, m.inode, m.offset + address - m.start};
                if ((entries[i] & PRESENT_FILE_PAGE) == PRESENT_FILE_PAGE) buffer_add(pages, &page, sizeof page);
            }
        }
    }
    close(pagemap);
}

static int compare_pages(const void *left, const void *right) {
    const FilePage *a = left, *b = right;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    if (a->inode != b->inode) return a->inode < b->inode ? -1 : 1;
    return a->device < b->device ? -1 : a->device > b->device;
}

/* File pages may be shared with processes outside the tree too, so shares would count too little. */
static int64_t repeated_file_bytes(const pid_t *tids, size_t count) {
    static Buffer list;
    size_t page_size = sysconf(_SC_PAGESIZE);
    list.size = 0;
    for (size_t i = 0; i < count; i++) list_file_pages(&list, tids[i], page_size);
    FilePage *pages = (FilePage *)list.data;
    size_t listed = list.size / sizeof *pages;
    qsort(pages, listed, sizeof *pages, compare_pages);
    int64_t repeated = 0;
    for (size_t i = 1; i < listed; i++) repeated += !compare_pages(&pages[i - 1], &pages[i]);
    return repeated * page_size;
}

Usage usage_read(const pid_t *tids, size_t count) {
    Usage total = {.time = now()};
    /* Repeats first: a page that arrives in between is then at worst counted, never taken off uncounted. */
    if (count > 1) total.rss = -repeated_file_bytes(tids, count);
    for (size_t i = 0; i < count; i++) add_process(&total, tids[i], count == 1);
    return total;
}

void usage_drop_tmpfs_files(Usage *usage, const pid_t *tids, size_t count) {
    if (!usage->shared || usage->source == FROM_STATUS) return;
    int64_t data = 0;
    for (size_t i = 0; i < count; i++) {
        read_file(&text, "/proc/%d/smaps", tids[i]);
        Mapping m;
        for (const char *next = text.data; mappings_next(&next, &m);) {
            bool nameless = memmem(m.name.data, m.name.size, " (deleted)", 10);
            if (m.access[3] == 's' && !m.major && (m.access[1] == 'w' || nameless)) data += m.pss;
        }
    }
    if (data < usage->shared) usage->shared = data;
}

int64_t usage_high_water(const pid_t *tids, size_t count) {
    int64_t highest = 0;
    for (size_t i = 0; i < count; i++)
        if (read_file(&text, "/proc/%d/status", tids[i]) && bytes("VmHWM:") > highest) highest = bytes("VmHWM:");
    return highest;
}
