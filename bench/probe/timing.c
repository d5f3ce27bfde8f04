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
#include "tasks.h"

#define SHORTEST_STALL (20 * MILLISECOND)
#define UNSEEN_WORTH_COUNTING                                                                      \
    (10 * MILLISECOND)    /* a running thread's own count lags by up to a clock tick */
#define GROUP_ERROR 10000 /* nanoseconds by which a cgroup's sum may differ from its members' */

static bool enabled, real_clock, has_unseen_threads;
static int64_t stalls;
static Buffer text;

void timing_set_clock(bool counts_instructions) { real_clock = !counts_instructions; }
bool timing_clock_is_real(void) { return real_clock; }

void timing_take_precedence(void) {
    /* musl lacks the call. */
    syscall(SYS_sched_setscheduler, 0, SCHED_FIFO | SCHED_RESET_ON_FORK,
            &(struct sched_param){.sched_priority = 1});
}

Error timing_enable(Words *arguments) {
    (void)arguments;
    enabled = true;
    timing_take_precedence();
    if (!real_clock && !tasks_are_traced()) cpu_group_make();
    timing_report_conditions(true);
    return NULL;
}

int64_t timing_tick(void) { return (enabled && real_clock ? 10 : 100) * MILLISECOND; }
int64_t timing_stalls(void) { return stalls; }

void timing_overslept(int64_t excess) {
    if (excess > SHORTEST_STALL) stalls += excess;
}

/* Of an untraced tree on the instruction clock. */
static int64_t exact_cpu(int64_t of_processes) {
    static bool is_reported;
    int64_t of_group = cpu_group_used();
    if (of_group < 0 && tasks_were_ever_several() && !is_reported) {
        event("coarse-count");
        is_reported = true;
    }
    return of_group > of_processes + GROUP_ERROR ? of_group : of_processes;
}

Spent timing_spent(void) {
    static int64_t own_before, own_late;
    if (!enabled) return (Spent){0};
    Counters counters = tasks_counters();
    if (!real_clock)
        return (Spent){tasks_are_traced() ? counters.cpu : exact_cpu(counters.cpu), 0, 0, 0};
    /* Of our own waits for a core, only the last delayed this stamp. A longer one has counted as a
     * stall. */
    int64_t own = task_queued(getpid()), since = own - own_before;
    own_late += since < SHORTEST_STALL ? since : SHORTEST_STALL;
    own_before = own;
    /* A thread that came and went between two readings may have waited for as long as it ran. The
     * host allows no more of that than other work can account for. */
    int64_t unseen = counters.cpu - counters.ran;
    has_unseen_threads |= unseen > UNSEEN_WORTH_COUNTING;
    if (has_unseen_threads) counters.queued += unseen;
    return (Spent){counters.cpu, counters.queued, stalls + own_late, counters.turns};
}

void timing_put(Buffer *words, Spent spent) {
    put_number(words, spent.cpu);
    put_number(words, spent.queued);
    put_number(words, spent.stalled);
    put_number(words, spent.turns);
}

static int64_t number_in(const char *folder, const char *name) {
    return read_file(&text, "%s/%s", folder, name) ? atoll(text.data) : 0;
}

static void put_thermal_state(Buffer *words) {
    static glob_t zones, coolers;
    static bool listed;
    if (!listed) glob("/sys/class/thermal/thermal_zone*", 0, NULL, &zones);
    if (!listed) glob("/sys/class/thermal/cooling_device*", 0, NULL, &coolers);
    listed = true;
    int64_t hottest = 0;
    bool cooling = false;
    for (size_t i = 0; i < zones.gl_pathc; i++) {
        int64_t temperature = number_in(zones.gl_pathv[i], "temp");
        if (temperature > hottest) hottest = temperature;
    }
    for (size_t i = 0; i < coolers.gl_pathc; i++)
        if (read_file(&text, "%s/type", coolers.gl_pathv[i]) && strstr(text.data, "cpufreq"))
            cooling |= number_in(coolers.gl_pathv[i], "cur_state") > 0;
    put_number(words, hottest);
    put_number(words, cooling);
    put_number(words, number_in("/sys/devices/system/cpu/cpu0/cpufreq", "scaling_max_freq"));
    put_number(words, number_in("/sys/devices/system/cpu/cpu0/cpufreq", "cpuinfo_max_freq"));
}

void timing_report_conditions(bool force) {
    static int64_t reported;
    if (!enabled || !real_clock || (!force && now() - reported < SECOND)) return;
    reported = now();
    long long user = 0, nice = 0, system = 0, steal = 0, tick = SECOND / sysconf(_SC_CLK_TCK);
    if (read_file(&text, "/proc/stat"))
        sscanf(text.data, "cpu %lld %lld %lld %*s %*s %*s %*s %lld", &user, &nice, &system, &steal);
    int64_t subject = tasks_counters().cpu;
    Buffer *words = event("conditions");
    put_number(words, (user + nice + system) * tick - subject);
    put_number(words, steal * tick);
    put_number(words, tasks_were_ever_several() || has_unseen_threads);
    put_thermal_state(words);
}
