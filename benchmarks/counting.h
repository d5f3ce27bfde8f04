/* Counting instructions from inside a guest on the instruction clock. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(holds)                                                                               \
    ((holds) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #holds), exit(1)))

/* On the instruction clock, a nanosecond of CPU time is an instruction. */
static inline long long cpu_time(void) {
    struct timespec now;
    CHECK(!clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now));
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The least of several runs, which leaves out page faults and some timer interrupts. */
#define LEAST(runs, statement)                                                                     \
    ({                                                                                             \
        long long least = INT64_MAX;                                                               \
        for (int run = 0; run < (runs); run++) {                                                   \
            long long began = cpu_time();                                                          \
            statement;                                                                             \
            long long took = cpu_time() - began;                                                   \
            least = took < least ? took : least;                                                   \
        }                                                                                          \
        least;                                                                                     \
    })
#define COUNT(runs, statement) (LEAST(runs, statement) - LEAST(3, ))

/* With room for XNNPACK to read past the end. */
static inline void *zeros(size_t count, size_t size) {
    void *memory = calloc(count + 64, size);
    CHECK(memory);
    return memory;
}
