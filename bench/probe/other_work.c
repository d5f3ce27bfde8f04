#include "other_work.h"

#include "procfs.h"
#include "tasks.h"

static struct {
    int64_t total;
    int64_t last_reading, last_time;
    /* The machine's time is counted in ticks and ours is not, so their difference falls between
     * ticks and rises at each. A rise counts only once it has made up for this much of a fall. */
    int64_t fallen;
} others;

static int64_t reading(int64_t subject_cpu) {
    struct timespec own = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
    return machine_times().busy - subject_cpu - nanoseconds(own);
}

void other_work_start(void) {
    others.last_reading = reading(tasks_counters().cpu);
    others.last_time = now();
}

int64_t other_work_so_far(int64_t subject_cpu) {
    int64_t time = now(), latest = reading(subject_cpu);
    int64_t rise = latest - others.last_reading - others.fallen;
    others.fallen = smaller(larger(-rise, 0), 2 * clock_tick());
    /* Work that is going on now may not have met a tick yet. */
    bool is_going_on = machine_load().running > 1 + (int)tasks_count();
    int64_t least = is_going_on ? smaller(time - others.last_time, clock_tick()) : 0;
    others.total += larger(rise, least);
    others.last_reading = latest;
    others.last_time = time;
    return others.total;
}
