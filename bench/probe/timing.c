#include "timing.h"

#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpu_group.h"
#include "events.h"
#include "kernel_features.h"
#include "other_work.h"
#include "procfs.h"
#include "step.h"
#include "tasks.h"

#define SHORTEST_STALL (20 * MILLISECOND)
/* A running thread's own count lags by up to a clock tick. */
#define UNSEEN_WORTH_COUNTING (10 * MILLISECOND)
/* By this much, a cgroup's sum may differ from its members'. */
#define GROUP_ERROR (10 * MICROSECOND)
#define CPUFREQ "/sys/devices/system/cpu/cpu0/cpufreq"

static struct {
    bool is_enabled, clock_is_real;
    bool has_unseen_threads; /* that came and went between two readings */
    bool has_reported_coarse_count;
    int64_t stalls;
    int64_t own_queued; /* our own wait for a core, at the last stamp */
    int64_t own_delay;  /* the part of that which has delayed stamps */
    int64_t conditions_reported_at;
    Buffer text; /* the file last read */
} timing;

void timing_set_clock(bool counts_instructions) { timing.clock_is_real = !counts_instructions; }
bool timing_clock_is_real(void) { return timing.clock_is_real; }

void timing_raise_priority(void) {
    /* musl lacks the call. */
    syscall(SYS_sched_setscheduler, 0, SCHED_FIFO | SCHED_RESET_ON_FORK,
            &(struct sched_param){.sched_priority = 1});
}

void timing_restore_priority(void) {
    syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &(struct sched_param){0});
}

static Error measure_time(Words *arguments) {
    (void)arguments;
    timing.is_enabled = true;
    timing_raise_priority();
    if (!timing.clock_is_real && !tasks_are_traced()) cpu_group_make();
    timing_report_conditions(true);
    if (timing.clock_is_real && !kernel_has_schedstats()) {
        report_lack_of("schedstats");
        other_work_start();
    }
    return NULL;
}
STEP("measure-time", measure_time, "");

int64_t timing_tick(void) {
    bool looks_for_stalls = timing.is_enabled && timing.clock_is_real;
    return looks_for_stalls ? 10 * MILLISECOND : 100 * MILLISECOND;
}

int64_t timing_stalls(void) { return timing.stalls; }

void timing_overslept(int64_t excess) {
    /* A simulated board never stalls. Its sleeps look long when the subject works during them. */
    if (excess > SHORTEST_STALL && !clock_is_simulated()) timing.stalls += excess;
}

/* Of an untraced tree on the instruction clock. */
static int64_t exact_cpu(int64_t of_processes) {
    int64_t of_group = cpu_group_used();
    if (of_group < 0 && tasks_were_ever_several() && !timing.has_reported_coarse_count) {
        event("coarse-count");
        timing.has_reported_coarse_count = true;
    }
    return of_group > of_processes + GROUP_ERROR ? of_group : of_processes;
}

Spent timing_spent(void) {
    if (!timing.is_enabled) return (Spent){0};
    Counters counters = tasks_counters();
    if (!timing.clock_is_real)
        return (Spent){.cpu = tasks_are_traced() ? counters.cpu : exact_cpu(counters.cpu)};
    /* Of our own waits for a core, only the last delayed this stamp. A longer one has counted as a
     * stall. */
    int64_t own = task_queued(getpid());
    timing.own_delay += smaller(own - timing.own_queued, SHORTEST_STALL);
    timing.own_queued = own;
    /* A thread that came and went between two readings may have waited for as long as it ran. The
     * host allows no more of that than other work can account for. */
    int64_t unseen = counters.cpu - counters.ran;
    if (kernel_has_schedstats()) {
        timing.has_unseen_threads |= unseen > UNSEEN_WORTH_COUNTING;
        if (timing.has_unseen_threads) counters.queued += unseen;
    } else {
        /* Its user and system times are each rounded down as well. */
        timing.has_unseen_threads |= unseen > UNSEEN_WORTH_COUNTING + 2 * clock_tick();
        counters.queued = other_work_so_far(counters.cpu);
    }
    return (Spent){counters.cpu, counters.queued, timing.stalls + timing.own_delay, counters.turns};
}

Spent timing_spent_lately(void) {
    enum { TIME_FOR_EACH_COST = 30 };
    static Spent spent;
    static int64_t next_at;
    int64_t start = now();
    if (start < next_at) return spent;
    spent = timing_spent();
    next_at = start + smaller(TIME_FOR_EACH_COST * (now() - start), 100 * MILLISECOND);
    return spent;
}

void timing_put(Buffer *words, Spent spent) {
    put_number(words, spent.cpu);
    put_number(words, spent.queued);
    put_number(words, spent.stalled);
    put_number(words, spent.turns);
}

static int64_t number_in(const char *folder, const char *name) {
    return read_file(&timing.text, "%s/%s", folder, name) ? atoll(timing.text.data) : 0;
}

static void put_thermal_state(Buffer *words) {
    static glob_t zones, coolers;
    static bool listed;
    if (!listed) {
        glob("/sys/class/thermal/thermal_zone*", 0, NULL, &zones);
        glob("/sys/class/thermal/cooling_device*", 0, NULL, &coolers);
        listed = true;
    }
    int64_t hottest = 0;
    bool cooling = false;
    for (size_t i = 0; i < zones.gl_pathc; i++) {
        int64_t temperature = number_in(zones.gl_pathv[i], "temp");
        if (temperature > hottest) hottest = temperature;
    }
    for (size_t i = 0; i < coolers.gl_pathc; i++)
        if (read_file(&timing.text, "%s/type", coolers.gl_pathv[i]) &&
            strstr(timing.text.data, "cpufreq"))
            cooling |= number_in(coolers.gl_pathv[i], "cur_state") > 0;
    put_number(words, hottest);
    put_number(words, cooling);
    put_number(words, number_in(CPUFREQ, "scaling_max_freq"));
    put_number(words, number_in(CPUFREQ, "cpuinfo_max_freq"));
}

void timing_report_conditions(bool force) {
    if (!timing.is_enabled || !timing.clock_is_real) return;
    if (!force && now() - timing.conditions_reported_at < SECOND) return;
    timing.conditions_reported_at = now();
    MachineTimes machine = machine_times();
    int64_t subject = tasks_counters().cpu;
    Buffer *words = event("conditions");
    put_number(words, machine.busy - subject);
    put_number(words, machine.steal);
    put_number(words, tasks_were_ever_several() || timing.has_unseen_threads);
    put_thermal_state(words);
}
