/* The system calls at which a traced subject stops, in classes by what they may do. A job says
 * which classes it wants. */
#pragma once
#include "registers.h"

enum {
    /* Mapped memory falls only at one of these and at exit, so a reading here is a peak. */
    CALL_RELEASES = 1 << 0,
    CALL_DROPS = 1 << 1, /* the same for memory that is held in a file or a SysV segment */
    CALL_RENAMES = 1 << 2,
    CALL_ALLOCATES = 1 << 3,
    CALL_CREATES = 1 << 4, /* opens a file for writing, or makes a memfd or a SysV segment */
    CALL_OPENS = 1 << 5,   /* opens anything */
    CALL_READS = 1 << 6,
    CALL_MAPS = 1 << 7,
    CALL_PRINTS = 1 << 8,    /* to standard output or standard error */
    CALL_CHANGES = 1 << 9,   /* something outside the process, other than by opening a file */
    CALL_TRACES = 1 << 10,   /* which a traced program cannot do */
    CALL_RECEIVES = 1 << 11, /* a connection or a message */
    CALL_WRITES = 1 << 12,   /* to a file, or bears on what of one is written back */
    CALL_SYNCS = 1 << 13,    /* the file behind a descriptor */
};

/* Before the subject starts. Any filter also stops at CALL_TRACES. A job that wants nothing is
 * spared its cost. */
void calls_want(unsigned classes);
unsigned calls_wanted(void);
/* Whether a figure or a fault's evidence rests on them. */
bool calls_are_observed(void);
/* Makes the wanted calls, in this process and its descendants, stop. False if the kernel has no
 * seccomp filters. */
bool calls_filter(void);
/* At the filter's stop: whether a native thread is making a call of another ABI. */
bool calls_stop_is_foreign(pid_t tid);

/* All the classes that a call is in. */
unsigned calls_classes_of(const Registers *call);
/* The flags of a call that opens. */
int calls_open_flags(pid_t tid, const Registers *call);
/* Whether a call that has just made a thread or a process lets it use the caller's memory. */
bool calls_share_memory(pid_t tid, const Registers *call);
