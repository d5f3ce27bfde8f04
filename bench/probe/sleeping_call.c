/* /proc gives the call. Before Linux 5.15, a 32-bit ARM kernel gives its number as 0 unless the
 * thread stops at its calls. The thread is then stopped for a moment and the number is read from
 * its registers, once for each place in which it sleeps. */
#include "sleeping_call.h"

#include <stdio.h>
#include <time.h>

#include "abi.h"
#include "architecture.h"
#include "halt.h"
#include "procfs.h"
#include "streams.h"
#include "tasks.h"

enum { UNKNOWN_CALL = -1 };
#define LONGEST_HALTING (2 * SECOND)
/* A stop cuts a write short, so a thread that may be in one must first have slept this long. */
#define LONGEST_WRITE (100 * MILLISECOND)

/* Where a thread has been seen to sleep. */
typedef struct {
    pid_t tid;
    uint64_t stack_pointer, program_counter, first_argument;
    int64_t seen_at, turns; /* when it was first seen in this sleep, and its turns until then */
    long number;
} Place;

static struct {
    Buffer list; /* of Place */
    size_t oldest;
    int64_t answers_due;
} places;

static Place *find_place(const Place *wanted) {
    Place *list = (Place *)places.list.data;
    size_t count = places.list.size / sizeof *list;
    for (Place *place = list; place < list + count; place++)
        if (place->tid == wanted->tid && place->stack_pointer == wanted->stack_pointer &&
            place->program_counter == wanted->program_counter &&
            place->first_argument == wanted->first_argument)
            return place;
    if (count == 2 * MOST_TASKS) {
        Place *place = &list[places.oldest++ % count];
        *place = *wanted;
        return place;
    }
    buffer_add(&places.list, wanted, sizeof *wanted);
    return (Place *)places.list.data + count;
}

static bool may_be_writing(const Place *place) {
    struct stat file;
    return descriptor_stat(place->tid, place->first_argument, &file) && !streams_is_stdin(&file);
}

static bool has_slept_long(Place *place) {
    static Buffer status;
    read_file(&status, "/proc/%d/status", place->tid);
    int64_t turns = sum_field(status.data, "voluntary_ctxt_switches:");
    if (!place->seen_at || turns != place->turns) place->seen_at = now();
    place->turns = turns;
    places.answers_due = larger(places.answers_due, place->seen_at + LONGEST_WRITE);
    return now() - place->seen_at >= LONGEST_WRITE;
}

static long number_in_registers(const Place *place) {
    RegisterSet set;
    halt_thread(place->tid, now() + LONGEST_HALTING, &set);
    Registers call = registers_decode(&set);
    /* It may have woken before it was stopped. */
    bool is_same_call =
        call.stack_pointer == place->stack_pointer && call.arguments[0] == place->first_argument;
    registers_repeat_interrupted_call(place->tid, !is_same_call);
    halt_release(place->tid);
    return is_same_call ? call.number : UNKNOWN_CALL;
}

static long hidden_number(Place seen) {
    Place *place = find_place(&seen);
    if (place->number == UNKNOWN_CALL && (!may_be_writing(place) || has_slept_long(place)))
        place->number = number_in_registers(place);
    return place->number;
}

Registers sleeping_call(pid_t tid) {
    static Buffer text;
    Registers call = {0};
    unsigned long *argument = call.arguments;
    unsigned long long sp, pc;
    read_file(&text, "/proc/%d/syscall", tid);
    int fields =
        sscanf(text.data, "%ld %lx %lx %lx %lx %lx %lx %llx %llx", &call.number, &argument[0],
               &argument[1], &argument[2], &argument[3], &argument[4], &argument[5], &sp, &pc);
    if (fields != 9) return (Registers){.number = UNKNOWN_CALL};
    /* A 64-bit thread's stack is nearly always high, which saves asking. */
    bool seems_native = (sp > UINT32_MAX) == (sizeof(long) == sizeof(uint64_t));
    Abi abi = seems_native ? ABI_NATIVE : abi_of(tid);
    if (abi == ABI_FOREIGN) return (Registers){.number = UNKNOWN_CALL};
#if defined(ARCH_RUNS_AARCH32)
    if (abi == ABI_AARCH32) aarch32_make_native(&call);
#endif
    if (ARCH_CALL_ZERO_IS_UNKNOWN && call.number == 0)
        call.number = hidden_number((Place){tid, sp, pc, argument[0], .number = UNKNOWN_CALL});
    return call;
}

bool sleeping_call_await_answers(void) {
    int64_t left = places.answers_due - now();
    if (left > 0) nanosleep(&(struct timespec){.tv_nsec = left}, NULL);
    return left > 0;
}
