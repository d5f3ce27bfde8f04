#include "usage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel_features.h"
#include "procfs.h"

static const char *const source_names[] = {"smaps_rollup", "smaps", "status"};

const char *usage_source_name(UsageSource source) { return source_names[source]; }

/* -1 if the text has no such field. */
static int64_t bytes(const Buffer *text, const char *key) {
    int64_t kibibytes = sum_field(text->data, key);
    return kibibytes < 0 ? -1 : kibibytes * KIB;
}

static void add_known(int64_t *total, int64_t more) {
    *total = *total < 0 || more < 0 ? -1 : *total + more;
}

/* Kernels before 5.3 give a share only for each mapping as a whole. Few mappings hold pages of both
 * kinds. */
static int64_t share_of_anonymous(pid_t tid) {
    static Buffer smaps;
    int64_t share = 0;
    read_file(&smaps, "/proc/%d/smaps", tid);
    Mapping mapping;
    for (const char *next = smaps.data; mappings_next(&next, &mapping);)
        share += smaller(mapping.pss, mapping.anonymous);
    return share;
}

/* Reads the best smaps file that gives any memory. FROM_STATUS if there is none. */
static UsageSource read_smaps(Buffer *text, pid_t tid) {
    for (UsageSource source = FROM_ROLLUP; source < FROM_STATUS; source++)
        if (read_file(text, "/proc/%d/%s", tid, source_names[source]) && bytes(text, "Rss:") > 0)
            return source;
    return FROM_STATUS;
}

static int64_t size_of_mapped_files(pid_t tid) {
    int64_t size = 0;
    Mapping mapping;
    for (const char *next = mappings_read(tid); mappings_next(&next, &mapping);)
        if (mapping.inode) size += mapping.end - mapping.start;
    return size ? size : INT64_MAX; /* with none, its mappings are hidden too */
}

/* Each thread, or from Linux 6.2 each core, saves up the pages of 64 faults before it counts them.
 * A fault in a file maps up to 16. */
static Doubt doubt_of_counters(const Buffer *status, pid_t tid, int64_t rss) {
    enum { FAULTS_SAVED_UP = 64, FILE_PAGES_PER_FAULT = 16 };
    Doubt doubt = {.repeated = rss};
    if (!kernel_counters_lag()) return doubt;
    int64_t savers = larger(sum_field(status->data, "Threads:"), sysconf(_SC_NPROCESSORS_ONLN));
    doubt.lag = savers * FAULTS_SAVED_UP * sysconf(_SC_PAGESIZE);
    doubt.file_lag = smaller(FILE_PAGES_PER_FAULT * doubt.lag, size_of_mapped_files(tid));
    return doubt;
}

/* Its doubt's `repeated` is all that it might share with another process unseen. */
static Usage read_process(Buffer *text, pid_t tid) {
    errno = 0;
    Usage usage = {.source = read_smaps(text, tid)};
    if (usage.source == FROM_STATUS) {
        /* Otherwise it is only between two programs, or at its end. */
        bool is_hidden = errno == EACCES || !kernel_has_smaps();
        read_file(text, "/proc/%d/status", tid);
        usage.rss = bytes(text, "VmRSS:");
        usage.pss = -1;
        usage.anonymous = bytes(text, "RssAnon:");
        usage.shared = bytes(text, "RssShmem:");
        usage.swapped = bytes(text, "VmSwap:");
        if (is_hidden) usage.doubt = doubt_of_counters(text, tid, usage.rss);
        return usage;
    }
    usage.rss = bytes(text, "Rss:");
    usage.pss = bytes(text, "Pss:");
    usage.anonymous = bytes(text, "Anonymous:");
    usage.shared = bytes(text, "Pss_Shmem:");
    usage.swapped = bytes(text, "SwapPss:");
    if (usage.swapped < 0) usage.swapped = bytes(text, "Swap:");
    if (!kernel_has_pagemap()) usage.doubt.repeated = usage.rss - usage.anonymous;
    return usage;
}

/* Returns how much it might share with another process unseen. */
static int64_t add_process(Usage *total, pid_t tid, bool is_alone) {
    static Buffer text;
    Usage usage = read_process(&text, tid);
    if (usage.rss <= 0) return 0;
    bool has_smaps = usage.source != FROM_STATUS;
    /* Anonymous pages are shared only through fork, so inside the tree, and their shares add up to
     * each page once. */
    int64_t own_anonymous = usage.anonymous;
    if (has_smaps && !is_alone && usage.anonymous > 0) {
        own_anonymous = bytes(&text, "Pss_Anon:");
        if (own_anonymous < 0) own_anonymous = share_of_anonymous(tid);
    }
    if (has_smaps && usage.shared < 0) {
        read_file(&text, "/proc/%d/status", tid);
        usage.shared = bytes(&text, "RssShmem:");
    }
    total->rss += usage.rss - usage.anonymous + own_anonymous;
    add_known(&total->pss, usage.pss);
    add_known(&total->anonymous, own_anonymous);
    add_known(&total->shared, usage.shared);
    add_known(&total->swapped, usage.swapped);
    if (usage.source > total->source) total->source = usage.source;
    total->doubt.lag += usage.doubt.lag;
    total->doubt.file_lag += usage.doubt.file_lag;
    return usage.doubt.repeated;
}

/* Names a page of a file. */
typedef struct {
    uint64_t device, inode, offset;
} FilePage;

static void list_file_pages(Buffer *pages, pid_t tid, size_t page_size) {
    static const uint64_t PRESENT_FILE_PAGE = PAGE_PRESENT | PAGE_OF_FILE;
    int pagemap = pagemap_open(tid);
    if (pagemap < 0) return;
    Mapping mapping;
    for (const char *next = mappings_read(tid); mappings_next(&next, &mapping);) {
        if (!mapping.major && !mapping.minor) continue;
        for (uint64_t address = mapping.start; address < mapping.end;) {
            uint64_t entries[PAGEMAP_BATCH];
            ssize_t count = pagemap_read(pagemap, entries, address, mapping.end);
            if (count <= 0) break;
            for (ssize_t i = 0; i < count; i++, address += page_size) {
                FilePage page = {(uint64_t)mapping.major << 32 | mapping.minor, mapping.inode,
                                 mapping.offset + address - mapping.start};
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
    if (a->device != b->device) return a->device < b->device ? -1 : 1;
    return 0;
}

/* File pages may be shared with processes outside the tree too, so shares would count too
 * little. */
static int64_t repeated_file_bytes(const pid_t *tids, size_t count) {
    static Buffer list;
    size_t page_size = sysconf(_SC_PAGESIZE);
    list.size = 0;
    for (size_t i = 0; i < count; i++) list_file_pages(&list, tids[i], page_size);
    FilePage *pages = (FilePage *)list.data;
    size_t listed = list.size / sizeof *pages;
    qsort(pages, listed, sizeof *pages, compare_pages);
    int64_t repeated = 0;
    for (size_t i = 1; i < listed; i++)
        if (compare_pages(&pages[i - 1], &pages[i]) == 0) repeated++;
    return repeated * page_size;
}

Usage usage_read(const pid_t *tids, size_t count) {
    Usage total = {.time = now()};
    /* Repeats first: a page that arrives in between is then at worst counted, never taken off
     * uncounted. */
    if (count > 1) total.rss = -repeated_file_bytes(tids, count);
    int64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t may_be_shared = add_process(&total, tids[i], count == 1);
        total.doubt.repeated += may_be_shared;
        largest = larger(largest, may_be_shared);
    }
    total.doubt.repeated -= largest; /* one process's pages are all distinct */
    return total;
}

int64_t usage_high_water(const pid_t *tids, size_t count) {
    static Buffer status;
    int64_t highest = 0;
    for (size_t i = 0; i < count; i++)
        if (read_file(&status, "/proc/%d/status", tids[i]))
            highest = larger(highest, bytes(&status, "VmHWM:"));
    return highest;
}
