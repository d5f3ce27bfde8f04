#include "breakdown.h"

#include <string.h>
#include <unistd.h>

#include "blocked.h"
#include "events.h"
#include "mappings.h"
#include "tasks.h"

enum { MOST_POINTS = 512, LARGEST_TABLE = 1 << 20, SMALLEST_POOL = 64 << 10 };
#define LONGEST_WALK (UINT64_C(8) << 30)

static Usage timeline[MOST_POINTS];
static size_t points;
static Buffer table, text;
static int64_t table_rss;

/* When it is full, each pair gives way to its higher point, so no spike is lost. */
static void extend_timeline(const Usage *usage) {
    static size_t stride = 1, in_last;
    if (in_last++ % stride) {
        if (usage->rss > timeline[points - 1].rss) timeline[points - 1] = *usage;
        return;
    }
    if (points == MOST_POINTS) {
        for (size_t i = 0; i < points; i += 2)
            timeline[i / 2] = timeline[i + (timeline[i + 1].rss > timeline[i].rss)];
        points /= 2;
        stride *= 2;
    }
    timeline[points++] = *usage;
    in_last = 1;
}

static void add_row(const Mapping *m) {
    static Buffer row;
    row.size = 0;
    put_bytes(&row, m->name.data, m->name.size);
    put_text(&row, m->access);
    put_number(&row, m->end - m->start);
    put_number(&row, m->rss);
    put_number(&row, m->pss);
    put_number(&row, m->anonymous);
    put_bytes(&table, row.data, row.size);
}

void breakdown_note(const Usage *usage, const pid_t *tids, size_t count) {
    extend_timeline(usage);
    if (usage->rss <= table_rss + table_rss / 64) return;
    table_rss = usage->rss;
    table.size = 0;
    for (size_t i = 0; i < count; i++) {
        read_file(&text, "/proc/%d/smaps", tids[i]);
        Mapping m;
        for (const char *next = text.data;
             table.size < LARGEST_TABLE && mappings_next(&next, &m);) {
            if (m.rss) add_row(&m);
        }
    }
    static const char name[] = "[held, not mapped]";
    int64_t size = usage->unmapped;
    if (size)
        add_row(&(Mapping){.end = size, .name = {name, sizeof name - 1}, .rss = size, .pss = size});
}

void breakdown_report(void) {
    for (Words rows = {table.data, table.size}; rows.size;) {
        Words row = take(&rows);
        buffer_add(event("mapping"), row.data, row.size);
    }
    for (size_t i = 0; i < points; i++) {
        Buffer *words = event("timeline");
        put_number(words, timeline[i].time);
        put_number(words, timeline[i].rss);
        put_number(words, timeline[i].anonymous);
    }
}

/* Leaves out pages with any of the `unwanted` bits. -1 if pagemap cannot say. */
static int64_t present_bytes(int pagemap, uint64_t address, uint64_t end, uint64_t unwanted) {
    int64_t page_size = sysconf(_SC_PAGESIZE), present = 0;
    if (end - address > LONGEST_WALK) return -1;
    while (address < end) {
        uint64_t entries[PAGEMAP_BATCH];
        ssize_t got = pagemap_read(pagemap, entries, address, end);
        if (got <= 0) return -1;
        for (ssize_t i = 0; i < got; i++, address += page_size)
            if ((entries[i] & (PAGE_PRESENT | unwanted)) == PAGE_PRESENT) present += page_size;
    }
    return present;
}

static void report_pools_of(pid_t tid) {
    static uint64_t stacks[MOST_TASKS];
    size_t stack_count = subject_stack_pointers(tid, stacks);
    uint64_t page_size = sysconf(_SC_PAGESIZE);
    if (!read_file(&text, "/proc/%d/smaps", tid)) return;
    int pagemap = pagemap_open(tid);
    Mapping m;
    for (const char *next = text.data; mappings_next(&next, &m);) {
        /* The kernel joins a stack to a pool that lies just above it, so only the part below the
         * pointer goes. */
        for (size_t i = 0; i < stack_count; i++)
            if (stacks[i] >= m.start && stacks[i] < m.end)
                m.start = stacks[i] / page_size * page_size;
        if (!strncmp(m.name.data, "[stack]", 7))
            continue; /* its pointer is not known while it runs */
        if (m.access[1] != 'w' || m.end - m.start < SMALLEST_POOL) continue;
        /* In a private mapping, a page that was only read is still the file's or the shared page of
         * zeros, and the first write to it will need a new one. smaps leaves both out of the
         * anonymous pages. */
        bool is_private = m.access[3] == 'p';
        int64_t resident = is_private ? m.anonymous : m.rss;
        int64_t present =
            resident ? present_bytes(pagemap, m.start, m.end, is_private ? PAGE_OF_FILE : 0) : 0;
        Buffer *words = event("pool");
        put_bytes(words, m.name.data, m.name.size);
        put_number(words, m.end - m.start);
        put_number(words, present >= 0 && present < resident ? present : resident);
    }
    put_text(event("pools"), pagemap >= 0 ? "pagemap and smaps" : "smaps");
    close(pagemap);
}

void breakdown_report_pools(const pid_t *tids, size_t count) {
    for (size_t i = 0; i < count; i++) report_pools_of(tids[i]);
}
