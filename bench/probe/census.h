/* This process's descendants, found in /proc. It is a subreaper, so a daemon is one of them too. */
#pragma once
#include <sys/types.h>

#include "base.h"

typedef struct {
    pid_t tid, process;
} Member;

/* Every thread, zombies included. The list lasts until the next call. */
const Member *census(size_t *count);
void census_signal(int number);

/* What /proc/loadavg says of the whole machine. It costs far less than a census. */
typedef struct {
    int running, tasks, newest;
} Load;

Load census_load(void);
