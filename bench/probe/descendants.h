/* This process's descendants, found in /proc. It is a subreaper, so a daemon is one of them too. */
#pragma once
#include <sys/types.h>

#include "base.h"

/* One thread. */
typedef struct {
    pid_t tid, process;
} Descendant;

/* Every thread, zombies included. The list lasts until the next call. */
const Descendant *descendants_list(size_t *count);
void descendants_signal(int number);
