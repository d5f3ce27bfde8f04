/* A cgroup that adds up the CPU time of an untraced tree. Of a child that has ended, /proc keeps
 * only clock ticks, and on the instruction clock a tick is ten million instructions. */
#pragma once
#include "base.h"

/* If it may not, there is no group. */
void cpu_group_make(void);
/* Moves the calling process in. */
void cpu_group_enter(void);
/* Leaves out CPU time that was spent before exec. */
void cpu_group_discount(int64_t cpu);
/* Nanoseconds, to a microsecond; or -1 if there is no group. */
int64_t cpu_group_used(void);
