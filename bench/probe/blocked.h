/* Whether the subject's threads are asleep, and what they wait for. */
#pragma once
#include "tasks.h"

/* The input that any sleeping thread waits for, the most definite last. */
typedef enum {
    AWAITS_NO_INPUT,
    AWAITS_UNKNOWN, /* the kernel does not say, or the thread is of a foreign ABI */
    AWAITS_CHANNEL, /* in a read of its socket or serial line */
    AWAITS_ANY,     /* in poll or one of its kin */
    AWAITS_STDIN,
} Awaited;

/* A thread's state, as /proc gives it. */
enum { SLEEPING = 'S', IN_DISK_WAIT = 'D', ZOMBIE = 'Z', DEAD = 'X' };

/* Any thread that has ended is a ZOMBIE. */
char thread_state(const Task *task);
/* Any of its threads is left. */
bool subject_is_running(void);
/* All of them sleep. */
bool subject_is_asleep(void);
/* Asleep with no timer, so that it will do nothing until something is done to it. */
bool subject_is_idle(void);
Awaited subject_awaits(void);
/* Asleep, and known to wait for input. */
bool subject_is_listening(void);
/* A thread waits for the disk, and nothing else on the machine runs. */
bool subject_awaits_disk(void);
/* The stack pointers of the sleeping threads that share this one's address space. Returns how
 * many. */
size_t subject_stack_pointers(pid_t tid, uint64_t pointers[MOST_TASKS]);
