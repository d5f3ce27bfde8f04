/* What the host needs to unwind a thread: its registers, its stack and its process's mappings.
 * Nothing is interpreted here. A snapshot is a list of events, which may be sent later or never. */
#pragma once
#include <sys/types.h>

#include "registers.h"

/* What a thread was doing before it was stopped. All zero if that is of no interest. */
typedef struct {
    char state[2];        /* its letter in /proc */
    char call[200];       /* its line of /proc/PID/syscall */
    char descriptor[200]; /* what that call's first argument names */
} Activity;

/* Begins a process's snapshot. `tid` is a thread of it that has not ended. */
void snapshot_add_process(Buffer *snapshot, const char *purpose, pid_t process, pid_t tid);
void snapshot_add_thread(Buffer *snapshot, pid_t tid, const Activity *activity,
                         const RegisterSet *registers, const RegisterSet *float_registers);
/* Adds the parts of a stack that hold its calls. */
void snapshot_add_stack(Buffer *snapshot, pid_t tid, const RegisterSet *registers);
/* Adds memory as it is, up to the first page that cannot be read. Returns how many bytes. */
size_t snapshot_add_memory(Buffer *snapshot, pid_t tid, uint64_t address, size_t size);
/* Queues its events, and leaves it empty. */
void snapshot_send(Buffer *snapshot);
/* Tells the host, in a sentence, what was left out. */
void snapshot_report_limit(const char *problem);
