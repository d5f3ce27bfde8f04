#include "memory.h"

#include "breakdown.h"
#include "calls.h"
#include "events.h"
#include "mappings.h"
#include "tasks.h"
#include "usage.h"

#define TICK (100 * MILLISECOND)

static bool enabled, detailed, exact;
static Usage peak;
static int64_t high_water, cost, next_tick, allocations;
static pid_t spaces[MOST_TASKS];

Error memory_enable(Words *arguments) {
    enabled = true;
    detailed = take_number(arguments);
    return NULL;
}

unsigned memory_calls(void) { return (enabled ? CALL_RELEASES : 0) | (detailed ? CALL_ALLOCATES | CALL_PRINTS : 0); }
void memory_set_exact(bool value) { exact = value; }
void memory_count_allocation(void) { allocations++; }
int64_t memory_cost(void) { return cost; }

static Usage measure(size_t count) {
    Usage usage = usage_read(spaces, count);
    /* Several processes cannot be read at one instant, and a page that changes hands meanwhile counts twice. */
    if (count > 1 && usage.rss > peak.rss) {
        Usage again = usage_read(spaces, count);
        if (again.rss < usage.rss) usage = again;
    }
    if (usage.rss > peak.rss) peak = usage;
    if (detailed && usage.rss > 0) breakdown_note(&usage, spaces, count);
    if (!exact || usage.source == FROM_STATUS) {
        int64_t counted = usage_high_water(spaces, count);
        if (counted > high_water) high_water = counted;
    }
    return usage;
}

void memory_sample(void) {
    if (!enabled) return;
    static int64_t last_faults;
    static pid_t last_alone;
    int64_t start = now(), minor = 0, major = 0;
    size_t count = tasks_address_spaces(spaces);
    /* Memory comes in through page faults, and counting those is far cheaper than walking page tables. */
    pid_t alone = count == 1 && page_faults(spaces[0], &minor, &major) ? spaces[0] : 0;
    if (!alone || alone != last_alone || minor + major != last_faults) measure(count);
    last_faults = minor + major;
    last_alone = alone;
    cost += now() - start;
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

void memory_report_activity(void) {
    Counters counters = tasks_counters();
    Buffer *words = event("activity");
    put_number(words, counters.minor_faults);
    put_number(words, counters.major_faults);
    put_number(words, allocations);
}

void memory_at_ready(void) {
    if (!detailed) return;
    memory_report_activity();
    breakdown_report_pools(spaces, tasks_address_spaces(spaces));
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
    size_t count = tasks_address_spaces(spaces);
    Usage usage = measure(count);
    usage_drop_tmpfs_files(&usage, spaces, count);
    put_usage(event("sample"), &usage);
}

void memory_report_peak(void) {
    if (!enabled) return;
    if (high_water > peak.rss) {
        peak.rss = high_water;
        peak.source = FROM_STATUS;
    }
    Buffer *words = event("peak");
    put_number(words, exact);
    put_usage(words, &peak);
    if (detailed) breakdown_report();
}
