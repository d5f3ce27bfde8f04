/* The kernel's perf events for every program that the supervisor starts, and the ring on each CPU
 * to which they write. It needs Linux 3.16 or later. */
#pragma once
#include <linux/perf_event.h>

#include "base.h"

/* Two timers run on the subject's CPU time. With a period of 0, one takes no samples. */
typedef struct {
    int64_t period;       /* of samples that hold only the program counter */
    int64_t stack_period; /* of those that hold registers and the top of the stack */
    int64_t stack_size;   /* the most that is copied; a small ring makes it less */
    uint64_t registers;   /* a bit for each, as the kernel's perf_regs.h numbers them */
    int program_counter, stack_pointer; /* their numbers there */
} Sampling;

/* How a sample begins. Its registers follow and then, if it has one, its stack. */
typedef struct {
    struct perf_event_header header;
    uint64_t address;
    uint32_t process, thread;
    uint64_t time;
    uint64_t abi; /* or 0, if it has no registers */
} SampleHead;

/* Returns 0, or else the errno with which the kernel refused. */
int perf_rings_open(const Sampling *sampling);
/* False if the kernel allows samples only of user code. */
bool perf_rings_see_kernel(void);
/* It can be read when a ring is filling up. */
int perf_rings_fd(void);
/* Gives new processes and threads other periods, about the same mean. With fixed ones, a program
 * that repeats itself exactly would be sampled at the same few places each time. */
void perf_rings_vary(int64_t round);
/* The kernel says what it has lost only when it next writes, which may be never. */
bool perf_rings_are_full(void);
/* Takes every record that is waiting, in order of time. */
void perf_rings_drain(void (*take)(const struct perf_event_header *record));
void perf_rings_close(void);
