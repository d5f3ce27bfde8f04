#include "memory.h"

#include <errno.h>

#include "breakdown.h"
#include "calls.h"
#include "census.h"
#include "events.h"
#include "holdings.h"
#include "mappings.h"
#include "tasks.h"
#include "timing.h"
#include "usage.h"

#define TICK (100 * MILLISECOND)

static bool enabled, detailed, halts_at_ready;
static Usage peak;
static int64_t high_water, cost, next_tick, allocations;
static pid_t spaces[MOST_TASKS];

Error memory_enable(Words *arguments) {
    enabled = true;
    detailed = take_number(arguments);
    halts_at_ready = take_number(arguments);
    holdings_follow();
    calls_want(CALL_RELEASES | CALL_DROPS | (detailed ? CALL_ALLOCATES : 0) |
               (halts_at_ready ? CALL_PRINTS : 0));
    if (detailed) timing_take_precedence();
    return NULL;
}

void memory_count_allocation(void) { allocations++; }
int64_t memory_cost(void) { return cost; }

static Usage read_all(size_t count) {
    Usage usage = usage_read(spaces, count);
    holdings_add_to(&usage, spaces, count);
    return usage;
}

static Usage measure(size_t count) {
    Usage usage = read_all(count);
    /* Several processes, or one and its files, cannot be read at one instant, and a page that
     * changes hands meanwhile counts twice. */
    if ((count > 1 || usage.unmapped) && usage.rss > peak.rss) {
        Usage again = read_all(count);
        if (again.rss < usage.rss) usage = again;
    }
    if (usage.rss > peak.rss) peak = usage;
    if (detailed && usage.rss > 0) breakdown_note(&usage, spaces, count);
    if (usage.source == FROM_STATUS) {
        int64_t counted = usage_high_water(spaces, count);
        if (counted > high_water) high_water = counted;
    }
    return usage;
}

void memory_sample(void) {
    if (!enabled) return;
    static int64_t last_faults;
    static pid_t last_alone;
    size_t count = tasks_address_spaces(spaces);
    /* Mapped memory comes in through page faults, and counting those is far cheaper than walking
     * page tables. */
    ProcessCounts counts = {0};
    bool is_alone = count == 1 && tasks_processes(spaces) == 1 && !holdings_are_in_ram();
    pid_t alone = is_alone && process_counts(spaces[0], &counts) ? spaces[0] : 0;
    int64_t faults = counts.minor_faults + counts.major_faults;
    if (!alone || alone != last_alone || faults != last_faults)
        measure(tasks_address_spaces(spaces));
    last_faults = faults;
    last_alone = alone;
}

void memory_tick(void) {
    if (!enabled) return;
    int64_t start = now();
    if (start < next_tick) return;
    measure(tasks_address_spaces(spaces));
    int64_t spent = now() - start;
    cost += spent;
    next_tick = start + TICK + 10 * spent;
}

/* The first report has the pools too. */
void memory_report_activity(void) {
    static bool has_pools;
    if (!has_pools) breakdown_report_pools(spaces, tasks_address_spaces(spaces));
    has_pools = true;
    Counters counters = tasks_counters();
    Buffer *words = event("activity");
    put_number(words, counters.minor_faults);
    put_number(words, counters.major_faults);
    put_number(words, allocations);
}

void memory_at_ready(void) {
    if (halts_at_ready)
        memory_report_activity(); /* or else it has run on, and is read once it has settled */
}

static void put_usage(Buffer *words, const Usage *usage) {
    put_number(words, usage->time);
    put_number(words, usage->rss);
    put_number(words, usage->pss);
    put_number(words, usage->anonymous);
    put_number(words, usage->shared);
    put_number(words, usage->swapped);
    put_text(words, usage_source_name(usage->source));
}

void memory_report_now(void) {
    Usage usage = measure(tasks_address_spaces(spaces));
    put_usage(event("sample"), &usage);
}

void memory_report_resources(void) {
    static Buffer status;
    int64_t descriptors = 0, address_space = 0, disk = holdings_on_disk();
    for (size_t i = tasks_processes(spaces); i-- && descriptors >= 0;) {
        int64_t open = descriptors_visit(spaces[i], NULL);
        if (open >= 0)
            descriptors += open;
        else if (errno != ENOENT)
            descriptors = -1;
    }
    for (size_t i = tasks_address_spaces(spaces); i--;) {
        int64_t size = read_file(&status, "/proc/%d/status", spaces[i])
                           ? sum_field(status.data, "VmSize:")
                           : -1;
        if (size > 0) address_space += size * 1024;
    }
    size_t tasks;
    census(&tasks);
    Buffer *words = event("resources");
    put_number(words, descriptors);
    put_number(words, tasks);
    put_number(words, address_space ? address_space : -1);
    put_number(words, disk);
}

void memory_report_peak(void) {
    if (!enabled) return;
    if (high_water > peak.rss) {
        peak.rss = high_water;
        peak.source = FROM_STATUS;
    }
    put_usage(event("peak"), &peak);
    if (detailed) breakdown_report();
}
