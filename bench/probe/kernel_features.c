#include "kernel_features.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events.h"
#include "procfs.h"

typedef enum { NOT_TRIED, YES, NO } Answer;

static Buffer text; /* the file last read */

void report_lack_of(const char *feature) { put_text(event("lacks"), feature); }

Error unable_without(const char *feature) {
    put_text(event("unable-without"), feature);
    return STOP;
}

static bool try_once(Answer *answer, bool (*attempt)(void)) {
    if (*answer == NOT_TRIED) *answer = attempt() ? YES : NO;
    return *answer == YES;
}

static bool try_smaps(void) {
    return read_file(&text, "/proc/self/smaps") && sum_field(text.data, "Rss:") > 0;
}

bool kernel_has_smaps(void) {
    static Answer answer;
    return try_once(&answer, try_smaps);
}

static bool try_pagemap(void) {
    int pagemap = pagemap_open(getpid());
    close(pagemap);
    return pagemap >= 0;
}

bool kernel_has_pagemap(void) {
    static Answer answer;
    return try_once(&answer, try_pagemap);
}

/* The file may be there and hold only zeros, though we have been given a core. */
static bool try_schedstats(void) {
    long long turns = 0;
    read_file(&text, "/proc/self/schedstat");
    sscanf(text.data, "%*s %*s %lld", &turns);
    return turns > 0;
}

bool kernel_has_schedstats(void) {
    static Answer answer;
    return try_once(&answer, try_schedstats);
}

static int64_t own_counted_bytes(void) {
    read_file(&text, "/proc/self/status");
    return sum_field(text.data, "VmRSS:") * KIB;
}

/* Whether each of a few pages shows as soon as it is touched. */
static bool try_exact_counters(void) {
    enum { PAGES = 4 };
    int64_t page_size = sysconf(_SC_PAGESIZE);
    char *pages =
        mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    own_counted_bytes(); /* which brings in the pages that reading takes */
    bool is_exact = true;
    for (int i = 0; i < PAGES; i++) {
        int64_t before = own_counted_bytes();
        ((volatile char *)pages)[i * page_size] = 1;
        is_exact &= own_counted_bytes() - before == page_size;
    }
    munmap(pages, PAGES * page_size);
    return is_exact;
}

bool kernel_counters_lag(void) {
    static Answer answer;
    return !try_once(&answer, try_exact_counters);
}
