/* The step that leaves the subject alone for a while, and reads what CPU time it takes. */
#include "events.h"
#include "kernel_features.h"
#include "script.h"
#include "step.h"
#include "tasks.h"
#include "timing.h"
#include "waiting.h"
#include "writes.h"

/* No round number, so that the looks do not keep step with a timer of the subject's. */
#define LOOK_EVERY (47 * MILLISECOND + 300 * MICROSECOND)
/* Often, since on the instruction clock a second of spinning takes the host many. */
#define HEARTBEAT_EVERY SECOND
/* A thread is busy if it runs for this share of the time in which it is not kept waiting. */
enum { BUSY_ONE_IN = 20, MOST_LOOKS = 1000 };

/* One thread at one moment. */
typedef struct {
    pid_t tid;
    bool is_runnable;
    int64_t sleeps; /* so far */
    int64_t ran, queued;
} Thread;

/* The whole tree at one moment. */
typedef struct {
    int64_t time;
    int64_t cpu;        /* of its processes, and of the children that they have waited for */
    int64_t own;        /* of every process that was seen, which under tracing is all of them */
    int64_t other_work; /* only for a kernel with no schedstats */
    size_t count;
    Thread threads[MOST_TASKS];
} Reading;

static Buffer text; /* the file last read */

static bool is_runnable(const Task *task) {
    read_file(&text, "/proc/%d/task/%d/stat", task->process, task->tid);
    const char *name_end = strrchr(text.data, ')');
    return name_end && name_end[2] == 'R';
}

static Thread read_thread(const Task *task) {
    Thread thread = {task->tid, is_runnable(task), -1, task->counted.ran, task->counted.queued};
    if (read_file(&text, "/proc/%d/task/%d/status", task->process, task->tid))
        thread.sleeps = sum_field(text.data, "voluntary_ctxt_switches:");
    return thread;
}

static void take_reading(Reading *reading) {
    Counters counters = tasks_counters();
    reading->time = stamp();
    reading->cpu = timing_clock_is_real() || tasks_are_traced() ? counters.cpu : timing_spent().cpu;
    reading->own = counters.own;
    reading->other_work = kernel_has_schedstats() ? 0 : timing_spent().queued;
    const Task *tasks = tasks_list(&reading->count);
    for (size_t i = 0; i < reading->count; i++) reading->threads[i] = read_thread(&tasks[i]);
}

static bool any_is_runnable(void) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    for (size_t i = count; i--;)
        if (is_runnable(&tasks[i])) return true;
    return false;
}

/* All zero if it had not been born. */
static Thread thread_in(const Reading *reading, pid_t tid) {
    for (size_t i = 0; i < reading->count; i++)
        if (reading->threads[i].tid == tid) return reading->threads[i];
    return (Thread){0};
}

static bool never_slept(const Thread *before, const Thread *after) {
    return before->is_runnable && after->is_runnable && before->sleeps >= 0 &&
           before->sleeps == after->sleeps;
}

/* _probe/life.py says what each figure means. */
static void report(const Reading *first, const Reading *last, int64_t runnable) {
    int64_t elapsed = last->time - first->time, cpu = last->cpu - first->cpu;
    int64_t spinners = 0, spun = 0, seen = 0, queued = 0;
    for (const Thread *after = last->threads; after < last->threads + last->count; after++) {
        Thread before = thread_in(first, after->tid);
        int64_t ran = after->ran - before.ran, waited = after->queued - before.queued;
        seen += ran;
        if (never_slept(&before, after)) {
            spinners++;
            spun += ran;
        } else if (ran * BUSY_ONE_IN >= elapsed - waited) {
            queued += waited;
        }
    }
    /* Then its waiting is what the looks showed, as far as other work can account for that. */
    if (!kernel_has_schedstats() && !spinners)
        queued = smaller(larger(runnable - cpu, 0), last->other_work - first->other_work);
    Buffer *words = event("idle");
    put_number(words, elapsed);
    put_number(words, spinners);
    put_number(words, larger(cpu - spun, 0));
    put_number(words, queued);
    put_number(words, larger(cpu - seen, 0));
    put_number(words, runnable);
    put_number(words, larger(last->own - first->own - cpu, 0));
    put_number(words, first->time);
}

/* Returns for how long some thread was runnable, or -1 if the subject has ended. */
static int64_t watch_for(int64_t duration) {
    int64_t start = now(), last_heartbeat = start, looks = 0, hits = 0;
    int64_t period = LOOK_EVERY * (1 + duration / (MOST_LOOKS * LOOK_EVERY));
    do {
        if (!idle_until(smaller(now() + period, start + duration))) return -1;
        looks++;
        /* On a simulated board nothing takes the core, and our work would blur the subject's. */
        if (!clock_is_simulated()) hits += any_is_runnable();
        writes_tick();
        if (now() - last_heartbeat < HEARTBEAT_EVERY) continue;
        last_heartbeat = now();
        event("beat");
        script_between_steps();
        events_flush(true);
    } while (now() < start + duration);
    return (now() - start) / looks * hits;
}

/* The first `settle` is not measured. A subject that ends gets no event. */
static Error idle(Words *arguments) {
    static Reading first, last;
    int64_t settle = take_number(arguments);
    int64_t duration = take_number(arguments);
    if (watch_for(settle) < 0) return STOP;
    take_reading(&first);
    int64_t runnable = watch_for(duration);
    if (runnable < 0) return STOP;
    take_reading(&last);
    report(&first, &last, runnable);
    return NULL;
}
STEP("idle", idle, "settle:number duration:number");
