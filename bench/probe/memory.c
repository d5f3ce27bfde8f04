#include "memory.h"

#include <errno.h>

#include "calls.h"
#include "descendants.h"
#include "events.h"
#include "held_files.h"
#include "memory_detail.h"
#include "procfs.h"
#include "step.h"
#include "tasks.h"
#include "timing.h"
#include "usage.h"

#define TICK (100 * MILLISECOND)
enum { REST_PER_COST = 10 }; /* a tick is longer by this many times what its reading took */

static struct {
    bool is_enabled, in_detail, halts_at_ready;
    Usage peak;
    Doubt doubt;        /* the most of each kind that the host has been told of */
    int64_t high_water; /* the kernel's own peak, which is read only if smaps cannot be */
    int64_t cost, next_tick;
    int64_t allocations; /* calls */
    bool has_reported_pools;
    pid_t last_alone;       /* at the last sample: the only process, or 0 */
    int64_t last_faults;    /* and its page faults */
    pid_t tids[MOST_TASKS]; /* those that are being read */
} memory;

/* In detail, it also watches what follows readiness, and keeps what memory_detail.h lists. */
static Error measure_memory(Words *arguments) {
    memory.is_enabled = true;
    memory.in_detail = take_number(arguments);
    memory.halts_at_ready = take_number(arguments);
    held_files_follow();
    calls_want(CALL_RELEASES | CALL_DROPS);
    if (memory.in_detail) calls_want(CALL_ALLOCATES);
    if (memory.halts_at_ready) calls_want(CALL_PRINTS);
    if (memory.in_detail) timing_raise_priority();
    return NULL;
}
STEP("measure-memory", measure_memory, "in_detail:flag halt_at_ready:flag");

void memory_count_allocation(void) { memory.allocations++; }
int64_t memory_cost(void) { return memory.cost; }

static Usage read_all(size_t count) {
    Usage usage = usage_read(memory.tids, count);
    held_files_add_to(&usage, memory.tids, count);
    return usage;
}

static void report_if_greater(const Doubt *doubt) {
    Doubt *most = &memory.doubt;
    if (doubt->repeated <= most->repeated && doubt->lag <= most->lag &&
        doubt->file_lag <= most->file_lag)
        return;
    *most = (Doubt){larger(most->repeated, doubt->repeated), larger(most->lag, doubt->lag),
                    larger(most->file_lag, doubt->file_lag)};
    Buffer *words = event("memory-doubt");
    put_number(words, most->repeated);
    put_number(words, most->lag);
    put_number(words, most->file_lag);
}

static Usage measure(void) {
    size_t count = tasks_address_spaces(memory.tids);
    Usage usage = read_all(count);
    /* Several processes, or one and its files, cannot be read at one instant, and a page that
     * changes hands meanwhile counts twice. */
    if ((count > 1 || usage.unmapped) && usage.rss > memory.peak.rss) {
        Usage again = read_all(count);
        if (again.rss < usage.rss) usage = again;
    }
    report_if_greater(&usage.doubt);
    if (usage.rss > memory.peak.rss) memory.peak = usage;
    if (memory.in_detail && usage.rss > 0) {
        timeline_add(&usage);
        by_mapping_note(&usage, memory.tids, count);
    }
    if (usage.source == FROM_STATUS)
        memory.high_water = larger(memory.high_water, usage_high_water(memory.tids, count));
    return usage;
}

void memory_sample(void) {
    if (!memory.is_enabled) return;

    size_t count = tasks_address_spaces(memory.tids);
    /* Mapped memory comes in through page faults, and counting those is far cheaper than walking
     * page tables. */
    ProcessCounts counts = {0};
    bool is_alone = count == 1 && tasks_processes(memory.tids) == 1 && !held_files_are_in_ram();
    pid_t alone = is_alone && process_counts(memory.tids[0], &counts) ? memory.tids[0] : 0;
    int64_t faults = counts.minor_faults + counts.major_faults;
    if (!alone || alone != memory.last_alone || faults != memory.last_faults) measure();
    memory.last_faults = faults;
    memory.last_alone = alone;
}

void memory_tick(void) {
    if (!memory.is_enabled) return;
    int64_t start = now();
    if (start < memory.next_tick) return;
    measure();
    int64_t spent = now() - start;
    memory.cost += spent;
    memory.next_tick = start + TICK + REST_PER_COST * spent;
}

/* The first report has the pools too. */
static void report_activity(void) {
    if (!memory.has_reported_pools) pools_report(memory.tids, tasks_address_spaces(memory.tids));
    memory.has_reported_pools = true;
    Counters counters = tasks_counters();
    Buffer *words = event("activity");
    put_number(words, counters.minor_faults);
    put_number(words, counters.major_faults);
    put_number(words, memory.allocations);
}

static Error count_activity(Words *arguments) {
    (void)arguments;
    report_activity();
    return NULL;
}
STEP("activity", count_activity, "");

void memory_at_ready(void) {
    /* If it was not halted, it has run on, and is read once it has settled. */
    if (memory.halts_at_ready) report_activity();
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
    Usage usage = measure();
    put_usage(event("sample"), &usage);
}

/* -1 if those of a live process cannot be listed. */
static int64_t count_descriptors(void) {
    int64_t total = 0;
    for (size_t i = tasks_processes(memory.tids); i--;) {
        int64_t count = descriptors_visit(memory.tids[i], NULL);
        if (count >= 0)
            total += count;
        else if (errno != ENOENT)
            return -1;
    }
    return total;
}

/* -1 if the kernel does not say. */
static int64_t size_of_address_spaces(void) {
    static Buffer status;
    int64_t total = 0;
    for (size_t i = tasks_address_spaces(memory.tids); i--;)
        if (read_file(&status, "/proc/%d/status", memory.tids[i]))
            total += larger(sum_field(status.data, "VmSize:"), 0) * KIB;
    return total ? total : -1;
}

void memory_report_resources(void) {
    int64_t disk = held_files_on_disk();
    int64_t descriptors = count_descriptors();
    int64_t address_space = size_of_address_spaces();
    size_t tasks;
    descendants_list(&tasks);
    Buffer *words = event("resources");
    put_number(words, descriptors);
    put_number(words, tasks);
    put_number(words, address_space);
    put_number(words, disk);
}

void memory_report_peak(void) {
    if (!memory.is_enabled) return;
    if (memory.high_water > memory.peak.rss) {
        memory.peak.rss = memory.high_water;
        memory.peak.source = FROM_STATUS;
    }
    put_usage(event("peak"), &memory.peak);
    if (memory.in_detail) {
        by_mapping_report();
        timeline_report();
    }
}
