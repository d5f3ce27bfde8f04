/* How a program in a simulated board asks the simulator for the board's time.
 *
 * It fills in a SimulatorCall, and stores to it with one particular instruction. The simulator sees
 * that store, and writes its answer into the guest's memory. Anywhere else, nothing answers. */
#pragma once
#include <stdint.h>
#include <time.h>

#define SIMULATOR_MAGIC UINT64_C(0x6b636f6c436c6968)
#define SIMULATOR_CALL_ARM 0xe5ccca57u /* strb ip, [ip, #0xa57] */
#define SIMULATOR_CALL_A64 0x39295e10u /* strb w16, [x16, #0xa57] */
enum { SIMULATOR_CALL_OFFSET = 0xa57 };
enum { SIMULATOR_READ_AGAIN = -1 }; /* the answer where `guest_time` may be stale */

typedef enum {
    SIMULATOR_READ,  /* the board's time */
    SIMULATOR_STAMP, /* the same, where the host will ask what was done up to this moment */
    SIMULATOR_STOP,  /* the board's clock, so that what the core does next is not counted */
    SIMULATOR_START, /* it again */
    SIMULATOR_START_AFTER_GLANCE, /* the same, but a short stop passes as a sleep */
    SIMULATOR_YIELD,              /* the host's CPU for a moment, while the guest stands still */
    SIMULATOR_COUNT_BLOCKS,       /* from now on, for a profile */
    SIMULATOR_LOG_BLOCKS,         /* that were counted, and count no more */
} SimulatorCommand;

/* It is aligned so that it lies within one page. Times are in nanoseconds. */
typedef struct {
    _Alignas(64) uint64_t trigger; /* what is stored to */
    uint64_t magic;
    int64_t guest_time;    /* CLOCK_MONOTONIC, read since the last call; or 0 */
    uint64_t command;      /* a SimulatorCommand */
    uint64_t instructions; /* the simulator's count at the last call */
    int64_t board_time;    /* the answer */
    int64_t busy_time;     /* the part of that which was neither storage nor sleep */
} SimulatorCall;

#ifdef __arm__
__attribute__((target("arm"), noinline, unused)) static void simulator_call(SimulatorCall *call) {
    register uintptr_t base __asm__("ip") = (uintptr_t)call - SIMULATOR_CALL_OFFSET;
    __asm__ volatile(".inst %c1" : : "r"(base), "i"(SIMULATOR_CALL_ARM) : "memory");
}
#elif defined(__aarch64__)
__attribute__((noinline, unused)) static void simulator_call(SimulatorCall *call) {
    register uintptr_t base __asm__("x16") = (uintptr_t)call - SIMULATOR_CALL_OFFSET;
    __asm__ volatile(".inst %c1" : : "r"(base), "i"(SIMULATOR_CALL_A64) : "memory");
}
#else
static inline void simulator_call(SimulatorCall *call) { (void)call; }
#endif

/* For a command that has no answer. */
static inline void tell_simulator(SimulatorCommand command) {
    simulator_call(&(SimulatorCall){.magic = SIMULATOR_MAGIC, .command = command});
}

/* A page of code is known by the sum of its words. */
enum { SIMULATOR_PAGE = 4096 };
static inline uint64_t simulator_page_sum(const uint64_t *page) {
    uint64_t sum = 0;
    for (unsigned i = 0; i < SIMULATOR_PAGE / sizeof *page; i++) sum += page[i];
    return sum;
}

/* Reads the board's clock. Its times are 0 if this is no simulated board.
 *
 * The simulator cannot read the guest's clock, and needs it to know how long the guest has slept.
 * The call before the reading lets it see that the reading is fresh. */
static inline SimulatorCall simulated_reading(int is_stamp) {
    SimulatorCall call = {.magic = SIMULATOR_MAGIC};
    call.command = is_stamp ? SIMULATOR_STAMP : SIMULATOR_READ;
    simulator_call(&call);
    while (call.board_time == SIMULATOR_READ_AGAIN) {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        call.guest_time = time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
        simulator_call(&call);
    }
    return call;
}

static inline int64_t simulated_time(int is_stamp) {
    return simulated_reading(is_stamp).board_time;
}
