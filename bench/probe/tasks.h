/* The table of the subject's threads, and their counters. Tracing keeps it exact. Untraced, it is
 * brought up to date from /proc. */
#pragma once
#include <sys/types.h>

#include "base.h"
#include "crash.h"
#include "registers.h"

enum { MOST_TASKS = 2048 };

/* Times are in nanoseconds. */
typedef struct {
    int64_t cpu;    /* of whole processes */
    int64_t own;    /* of the processes that were seen, without their children */
    int64_t ran;    /* of the threads that were seen; without schedstats, only to a clock tick */
    int64_t queued; /* that those waited for a core; without schedstats, 0 */
    int64_t turns;  /* times that it was given a core */
    int64_t minor_faults, major_faults;
} Counters;

/* One thread. */
typedef struct Task {
    pid_t tid, process;
    int space;      /* names its address space; 0 before the first exec, when that is the probe's */
    bool held;      /* stopped at birth until its parent's event says how it was made */
    bool leaving;   /* it is about to exit */
    Registers call; /* the last that it was seen to enter */
    unsigned awaited; /* the classes of that call for which its result is wanted */
    Signals signals;
    Counters counted; /* a process's first thread holds the page faults of the whole process */
} Task;

void tasks_go_untraced(void);
bool tasks_are_traced(void);

Task *task_find(pid_t tid);
/* NULL if the thread has gone or the table is full. */
Task *task_add(pid_t tid);
/* The thread is about to exit, so this is the last chance to read its counters. */
void task_leave(Task *task);
void task_forget(pid_t tid);
/* Nanoseconds that the thread has waited for a core, or 0 if the kernel does not count them. */
int64_t task_queued(pid_t tid);

/* The table as it is now. */
const Task *tasks_list(size_t *count);
size_t tasks_count(void);
/* Finds out whether there are too many. It is cheap enough to call while an untraced subject is
 * being timed. */
void tasks_check_limit(void);
bool tasks_are_too_many(void);
bool tasks_were_ever_several(void);
/* Totals for every thread that the subject has had. Page faults are -1 if the kernel does not give
 * them. */
Counters tasks_counters(void);
/* Leaves out of those totals the CPU time that was spent before exec. */
void tasks_discount(int64_t cpu);
/* One live thread for each address space. Returns how many. */
size_t tasks_address_spaces(pid_t tids[MOST_TASKS]);
/* The same for each process. */
size_t tasks_processes(pid_t tids[MOST_TASKS]);
