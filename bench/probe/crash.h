/* Crashes: deaths by signal, and exits from the handler of a fault signal. Which signal, why, and
 * at what address. */
#pragma once
#include <sys/types.h>

#include "registers.h"
#include "streams.h"

/* A signal that a thread was sent. */
typedef struct {
    int number, code;
    uintptr_t address;
    RegisterSet registers;
    Words place;              /* where the address lay, if that was looked up at once */
    int64_t printed[OUTPUTS]; /* how much had been printed by then */
} Signal;

/* Where a thread is, after its last fault signal. */
typedef enum {
    GOING_ON, /* as if there had been none */
    IN_HANDLER,
    OUT_OF_HANDLER, /* by a jump, or with its context rewritten for a return that is to come */
    DIVERTED, /* the handler returned to other code, as Go's does to panic and a JVM's to throw */
} FaultState;

/* What a traced thread has been sent. After a fault signal it stops at every call, until it is seen
 * to go on. */
typedef struct {
    Signal last, fault;
    FaultState state;
    /* These four are as they were at the fault. */
    uintptr_t stack_pointer, program_counter;
    int64_t time, progress;
    int calls;             /* since it left the handler */
    bool has_process_read; /* since the fault, where the kernel does not count reads */
    bool was_diverted;
    bool is_below_frame; /* at its last stop, which was at `last_stop` */
    int64_t last_stop;
    bool has_run_handler; /* of any signal */
    bool has_exited;
} Signals;

struct Task;

/* Before a traced subject starts. */
void crash_prepare(void);
/* From here on, deaths by SIGTERM and SIGKILL are the probe's doing. */
void crash_expect_stop(bool expected);
/* Comes first at each stop. False if the thread has been killed since, and so must be left to reach
 * its exit. */
bool crash_note_stop(struct Task *task);
/* A signal is about to be delivered to the thread. It may yet be handled, so it is only
 * remembered. */
void crash_note_signal(struct Task *task, int number);
/* It is entering a system call, and then returning from it. */
void crash_note_call(struct Task *task);
void crash_note_return(struct Task *task, const Registers *after);
/* It is entering a wanted call of the class CALL_READS. */
void crash_note_read(const struct Task *task);
/* The thread is exiting with this wait status. A thread that is killed while it is stopped may pass
 * its exit stop unseen, so this is called at its death too, and then goes by its last stop. */
void crash_note_exit(struct Task *task, int status, pid_t root);
/* It has gone. Untraced, this is all that is seen. */
void crash_note_death(pid_t process, int status, pid_t root);
/* Tells the OOM killer's SIGKILL from another's, and reports what the kernel logged. */
void crash_report_kills(void);
