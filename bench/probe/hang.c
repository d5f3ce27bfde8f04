#include "hang.h"

#include <stdio.h>

#include "blocked.h"
#include "events.h"
#include "halt.h"
#include "procfs.h"
#include "snapshot.h"
#include "step.h"
#include "tasks.h"

enum { MOST_THREADS = 256, MOST_RUNNING = 64 };
#define LONGEST_HALTING (2 * SECOND) /* for one thread */
#define ALL_HALTING (20 * SECOND)

static bool was_late;

void hang_note(void) { was_late = true; }
bool hang_is_noted(void) { return was_late; }

/* One thread, as it was before any was stopped. */
typedef struct {
    pid_t tid, process;
    Activity activity;
    unsigned long first_argument;
    bool is_sent;
} Sleeper;

/* False if it has ended. */
static bool read_activity(const Task *task, Sleeper *thread) {
    static Buffer text;
    *thread = (Sleeper){.tid = task->tid, .process = task->process};
    Activity *activity = &thread->activity;
    *activity->state = thread_state(task);
    if (*activity->state == ZOMBIE) return false;
    read_file(&text, "/proc/%d/syscall", thread->tid);
    snprintf(activity->call, sizeof activity->call, "%s", text.data);
    if (sscanf(text.data, "%*d %lx", &thread->first_argument) == 1)
        snprintf(activity->descriptor, sizeof activity->descriptor, "%.*s",
                 (int)sizeof activity->descriptor - 1,
                 descriptor_path(thread->tid, thread->first_argument));
    return true;
}

/* A fork bomb would take the machine while we looked at it, so that is killed at once. */
static bool is_multiplying(const Load *before) {
    Load load = machine_load();
    if (tasks_count() > MOST_RUNNING && load.running > MOST_RUNNING) return true;
    return tasks_were_ever_several() && load.tasks - before->tasks > MOST_THREADS;
}

static size_t list_threads(Sleeper threads[MOST_THREADS], const Load *before) {
    size_t task_count, count = 0;
    const Task *tasks = tasks_list(&task_count);
    for (size_t i = 0; i < task_count && !is_multiplying(before); i++) {
        if (count == MOST_THREADS) {
            snapshot_report_limit("Only the first 256 threads have a backtrace.");
            break;
        }
        if (read_activity(&tasks[i], &threads[count])) count++;
    }
    return count;
}

static void add_thread(Buffer *snapshot, const Sleeper *thread, int64_t deadline) {
    RegisterSet registers;
    halt_thread(thread->tid, smaller(now() + LONGEST_HALTING, deadline), &registers);
    snapshot_add_thread(snapshot, thread->tid, &thread->activity, &registers, &(RegisterSet){0});
    snapshot_add_stack(snapshot, thread->tid, &registers);
    if (*thread->activity.state == SLEEPING)
        registers_repeat_call(thread->tid, thread->first_argument);
    halt_release(thread->tid);
}

void hang_report(void) {
    static Sleeper threads[MOST_THREADS];
    static Buffer snapshot;
    was_late = false;
    Load before = machine_load();
    size_t count = is_multiplying(&before) ? 0 : list_threads(threads, &before);
    int64_t deadline = now() + ALL_HALTING;
    for (size_t first = 0; first < count; first++) {
        if (threads[first].is_sent) continue;
        if (is_multiplying(&before)) break;
        pid_t process = threads[first].process;
        snapshot_add_process(&snapshot, first ? "same-hang" : "hang", process, threads[first].tid);
        for (size_t i = first; i < count; i++) {
            if (threads[i].process != process) continue;
            if (is_multiplying(&before)) break;
            add_thread(&snapshot, &threads[i], deadline);
            threads[i].is_sent = true;
            snapshot_send(&snapshot);
            int64_t before_sending = now();
            events_flush(false);
            deadline += now() - before_sending;
        }
    }
    if (is_multiplying(&before))
        snapshot_report_limit("It had too many threads at work for each to get a backtrace.");
}

/* For an open job, whose subject is about to be asked to stop. */
static Error capture_hang(Words *arguments) {
    (void)arguments;
    if (!tasks_are_too_many()) hang_report();
    return NULL;
}
STEP("capture-hang", capture_hang, "");
