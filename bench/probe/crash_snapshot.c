#include "crash_snapshot.h"

#include "core_file.h"
#include "procfs.h"
#include "snapshot.h"

/* A handler may change the stack, or leave it, so a fault is captured at once. But some runtimes
 * fault by design, so past this many, one with a handler is captured only if it proves a crash. */
enum { MOST_HANDLED = 16 };

static struct {
    Buffer snapshot;
    pid_t tid;
    int64_t time; /* of the fault */
    int handled;
} latest;

static void capture(const Task *task, const Signal *signal) {
    latest.snapshot.size = 0;
    if (!signal->registers.size) return;
    snapshot_add_process(&latest.snapshot, "crash", task->process, task->tid);
    snapshot_add_thread(&latest.snapshot, task->tid, &(Activity){0}, &signal->registers,
                        &(RegisterSet){0});
    snapshot_add_stack(&latest.snapshot, task->tid, &signal->registers);
}

void crash_snapshot_take(const Task *task) {
    const Signal *fault = &task->signals.fault;
    bool is_fatal = !signal_is_in_set(task->tid, "SigCgt:", fault->number) &&
                    !signal_is_in_set(task->tid, "SigIgn:", fault->number);
    if (!is_fatal && latest.handled++ >= MOST_HANDLED) return;
    capture(task, fault);
    latest.tid = task->tid;
    latest.time = task->signals.time;
    /* Now, while its other threads are still there. */
    if (is_fatal && core_is_wanted()) core_send(task, &fault->registers);
}

void crash_snapshot_send(const Task *task, const Signal *signal) {
    const Signals *signals = &task->signals;
    bool is_fault = signal == &signals->fault;
    bool is_held = is_fault && latest.tid == task->tid && latest.time == signals->time;
    bool has_memory = *mappings_read(task->tid);
    /* A thread that has left its handler may have written over the stack of the fault. */
    bool is_as_it_was = has_memory && (!is_fault || signals->state == IN_HANDLER);
    if (is_fault && has_memory && core_is_wanted()) core_send(task, &signal->registers);
    if (!is_held && !is_as_it_was) return;
    if (!is_held) capture(task, signal);
    latest.tid = 0;
    snapshot_send(&latest.snapshot);
}
