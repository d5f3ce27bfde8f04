/* The table of the subject's threads, and what /proc says about them. */
#pragma once
#include <sys/types.h>

#include "base.h"
#include "crash.h"

enum { MOST_TASKS = 2048 };

typedef struct {
    int64_t cpu, queued; /* nanoseconds on a core, and waiting for one */
    int64_t turns;       /* times that it was given a core */
    int64_t minor_faults, major_faults;
} Counters;

typedef struct {
    pid_t tid, process;
    bool held;      /* stopped at birth until its parent's event says how it was made */
    bool borrowing; /* running in memory that is not its own: after vfork, or the probe's before the first exec */
    bool leaving;
    Signal signal;
    Counters counted; /* a process's first thread holds those of the whole process */
} Task;

Task *task_find(pid_t tid);
/* NULL if the thread has gone or the table is full. */
Task *task_add(pid_t tid);
/* The thread is about to exit, so this is the last chance to read its counters. */
void task_leave(Task *task);
void task_forget(pid_t tid);
/* Nanoseconds that the thread has waited for a core, or 0 if the kernel does not count them. */
int64_t task_queued(pid_t tid);

bool tasks_are_too_many(void);
bool tasks_were_ever_several(void);
void tasks_kill(void);
bool tasks_are_running(void);
bool tasks_are_asleep(void);
bool tasks_await_disk(void);
/* Asleep, with a thread blocked in a call that waits for input. */
bool tasks_await_input(void);
/* Totals for every thread that the subject has had. */
Counters tasks_counters(void);
/* Leaves out of those totals the CPU time that was spent before exec. */
void tasks_discount(int64_t cpu);
/* One live thread for each address space. Returns how many. */
size_t tasks_address_spaces(pid_t tids[MOST_TASKS]);
/* The stack pointers of the sleeping threads that share this one's address space. Returns how many. */
size_t tasks_stack_pointers(pid_t tid, uint64_t pointers[MOST_TASKS]);
