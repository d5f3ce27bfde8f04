#include "clock.h"

#include <fcntl.h>

#include "fatal.h"
#include "storage.h"
#include "totals.h"

#define NANOSECONDS 1e9
/* The most instructions that it takes to read the guest's clock, if nothing interrupts. */
enum { LONGEST_READING = 1000 };
enum { LONGEST_GLANCE = 100000 }; /* instructions */
enum { YIELD_MICROSECONDS = 250 };

/* An entry of the log, which _probe/stamps.py reads. Times are totals, in nanoseconds. */
typedef struct {
    int64_t time;
    int64_t integer, neon, floating, cache, memory;
    int64_t kernel_pipeline, kernel_cache, kernel_memory;
    int64_t storage_read, storage_write, sleep;
    int64_t instructions;
} Stamp;

static struct {
    double cycle; /* nanoseconds */
    int log;
    bool has_started, has_slept; /* the second is since the last reading of the guest's clock */
    int64_t lead;                /* of the guest's clock over the count of instructions, then */
    int64_t sleep;
    uint64_t reading_until; /* the count of instructions by which a reading is over */
    bool is_stopped;
    Totals uncounted, at_stop; /* the cycles of the times that it was stopped; and all, last time */
} board;

bool clock_set_up(double hertz, const char *log) {
    board.cycle = NANOSECONDS / hertz;
    board.log = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
    return board.log >= 0;
}

void clock_note_sleep(void) { board.has_slept = true; }
bool clock_is_stopped(void) { return board.is_stopped; }
bool clock_is_being_read(void) { return totals.instructions < board.reading_until; }

/* The guest's clock gains a nanosecond for each instruction, and jumps while the guest sleeps.
 *
 * A block that is cut short by an exception is counted whole, so the two also drift a little
 * without sleep. At the first reading, all the time since the guest booted passes for sleep. */
static void account_for_sleep(int64_t guest_time) {
    int64_t lead = guest_time - (int64_t)totals.instructions;
    if ((board.has_slept || !board.has_started) && lead > board.lead)
        board.sleep += lead - board.lead;
    board.lead = lead;
    board.has_started = true;
    board.has_slept = false;
}

static Cycles difference(Cycles a, Cycles b) {
    return (Cycles){a.integer - b.integer, a.neon - b.neon, a.floating - b.floating,
                    a.cache - b.cache, a.memory - b.memory};
}

static void stop(void) {
    if (!board.is_stopped) board.at_stop = totals;
    board.is_stopped = true;
}

static Totals counted_cycles(void) {
    const Totals *all = board.is_stopped ? &board.at_stop : &totals;
    return (Totals){.user = difference(all->user, board.uncounted.user),
                    .kernel = difference(all->kernel, board.uncounted.kernel)};
}

static void start(void) {
    Totals counted = counted_cycles();
    board.uncounted.user = difference(totals.user, counted.user);
    board.uncounted.kernel = difference(totals.kernel, counted.kernel);
    board.is_stopped = false;
}

/* A glance does not hold up a timer that is running, so it takes only the guest's time. After a
 * longer stop the subject may have run, so all of that is counted. */
static void start_after_glance(void) {
    uint64_t instructions = totals.instructions - board.at_stop.instructions;
    if (board.is_stopped && instructions <= LONGEST_GLANCE) {
        board.sleep += instructions;
        start();
    }
    board.is_stopped = false;
}

static Stamp take_stamp(void) {
    Totals counted = counted_cycles();
    const Cycles *user = &counted.user, *kernel = &counted.kernel;
    Stamp stamp = {
        .integer = user->integer * board.cycle,
        .neon = user->neon * board.cycle,
        .floating = user->floating * board.cycle,
        .cache = user->cache * board.cycle,
        .memory = user->memory * board.cycle,
        .kernel_pipeline = (kernel->integer + kernel->neon + kernel->floating) * board.cycle,
        .kernel_cache = kernel->cache * board.cycle,
        .kernel_memory = kernel->memory * board.cycle,
        .storage_read = storage_time().reading * NANOSECONDS,
        .storage_write = storage_time().writing * NANOSECONDS,
        .sleep = board.sleep,
        .instructions = totals.instructions,
    };
    stamp.time = stamp.integer + stamp.neon + stamp.floating + stamp.cache + stamp.memory +
                 stamp.kernel_pipeline + stamp.kernel_cache + stamp.kernel_memory +
                 stamp.storage_read + stamp.storage_write + stamp.sleep;
    return stamp;
}

static void tell_time(SimulatorCall *call) {
    bool is_fresh = call->guest_time && totals.instructions - call->instructions <= LONGEST_READING;
    call->instructions = totals.instructions;
    board.reading_until = is_fresh ? 0 : totals.instructions + LONGEST_READING;
    if (!is_fresh) {
        call->board_time = SIMULATOR_READ_AGAIN;
        return;
    }
    account_for_sleep(call->guest_time);
    Stamp stamp = take_stamp();
    bool is_logged = call->command == SIMULATOR_STAMP;
    if (is_logged && write(board.log, &stamp, sizeof stamp) != sizeof stamp)
        fatal("cannot write its log; is the host's temporary folder full?");
    call->board_time = stamp.time;
    call->busy_time = stamp.time - stamp.storage_read - stamp.storage_write - stamp.sleep;
}

void clock_answer(SimulatorCall *call) {
    switch (call->command) {
    case SIMULATOR_READ:
    case SIMULATOR_STAMP:
        tell_time(call);
        break;
    case SIMULATOR_STOP:
        stop();
        break;
    case SIMULATOR_START:
        start();
        break;
    case SIMULATOR_START_AFTER_GLANCE:
        start_after_glance();
        break;
    case SIMULATOR_YIELD:
        usleep(YIELD_MICROSECONDS);
        break;
    }
}
