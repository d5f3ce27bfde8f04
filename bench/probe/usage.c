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

static void add_known(int64_t *total, int64_t more) {
    *total = *total < 0 || more < 0 ? -1 : *total + more;
}

/* Kernels before 5.3 give a share only for each mapping as a whole. Few mappings hold pages of both
 * sorts. */
static int64_t share_of_anonymous(pid_t tid) {
    static Buffer smaps;
    int64_t share = 0;
    read_file(&smaps, "/proc/%d/smaps", tid);
    Mapping m;
    for (const char *next = smaps.data; mappings_next(&next, &m);)
        share += m.pss < m.anonymous ? m.pss : m.anonymous;
    return share;
}

/* Anonymous pages are shared only through fork, so inside the tree, and their shares add up to each
 * page once. */
static void add_process(Usage *total, pid_t tid, bool alone) {
    UsageSource source = FROM_ROLLUP;
    while (source < FROM_STATUS &&
           !(read_file(&text, "/proc/%d/%s", tid, source_names[source]) && bytes("Rss:") > 0))
        source++;
    int64_t rss = -1, pss = -1, anonymous = 0, own = 0, shared = -1, swapped = 0;
    if (source < FROM_STATUS) {
        rss = bytes("Rss:");
        pss = bytes("Pss:");
        own = anonymous = bytes("Anonymous:");
        if (!alone && anonymous > 0 && (own = bytes("Pss_Anon:")) < 0)
            own = share_of_anonymous(tid);
        shared = bytes("Pss_Shmem:");
        swapped = or_else(bytes("SwapPss:"), bytes("Swap:"));
    }
    if (shared < 0) {
        read_file(&text, "/proc/%d/status", tid);
        shared = bytes("RssShmem:");
    }
    if (source == FROM_STATUS) {
        rss = bytes("VmRSS:");
        own = anonymous = bytes("RssAnon:");
        swapped = bytes("VmSwap:");
    }
    if (rss <= 0) return;
    total->rss += rss - anonymous + own;
    add_known(&total->pss, pss);
    add_known(&total->anonymous, own);
    add_known(&total->shared, shared);
    add_known(&total->swapped, swapped);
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
                FilePage page = {(uint64_t)m.major << 32 | m.minor, m.inode,
                                 m.offset + address - m.start};
                if ((entries[i] & PRESENT_FILE_PAGE) == PRESENT_FILE_PAGE)
                    buffer_add(pages, &page, sizeof page);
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

/* File pages may be shared with processes outside the tree too, so shares would count too little.
 */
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
    /* Repeats first: a page that arrives in between is then at worst counted, never taken off
     * uncounted. */
    if (count > 1) total.rss = -repeated_file_bytes(tids, count);
    for (size_t i = 0; i < count; i++) add_process(&total, tids[i], count == 1);
    return total;
}

int64_t usage_high_water(const pid_t *tids, size_t count) {
    int64_t highest = 0;
    for (size_t i = 0; i < count; i++)
        if (read_file(&text, "/proc/%d/status", tids[i]) && bytes("VmHWM:") > highest)
            highest = bytes("VmHWM:");
    return highest;
}
