/* The probe's clock, which is the kernel's unless the host says that the board is simulated. */
#include "clock.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "requests.h"
#include "simulator_call.h"

enum { HIGHEST_PRIORITY = 99 };
enum { MOST_YIELDS = 8000 }; /* a few seconds of the host's time */

/* In this time the kernel's ticks come round, with its jobs of each second or two, and the 64 ticks
 * to which it rounds longer timers. */
#define TIMER_CYCLE (32 * SECOND)
#define WHOLE_TICKS (20 * MILLISECOND)

static bool is_simulated, is_stopped;

bool clock_is_simulated(void) { return is_simulated; }

int64_t kernel_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return nanoseconds(time);
}

int64_t now(void) { return is_simulated ? simulated_time(false) : kernel_time(); }

int64_t stamp(void) { return is_simulated ? simulated_time(true) : now(); }

void clock_prepare_job(bool may_idle) {
    if (!is_simulated) return;
    sync();
    int64_t period = may_idle ? TIMER_CYCLE : WHOLE_TICKS;
    int64_t due = (kernel_time() / period + 2) * period;
    struct timespec time = {due / SECOND, due % SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

void clock_stop(void) {
    is_stopped = is_simulated;
    if (is_stopped) tell_simulator(SIMULATOR_STOP);
}

void clock_start(void) {
    if (is_stopped) tell_simulator(SIMULATOR_START);
    is_stopped = false;
}

void clock_start_after_glance(void) {
    if (is_stopped) tell_simulator(SIMULATOR_START_AFTER_GLANCE);
    is_stopped = false;
}

void clock_await_input(int fd) {
    for (int yields = 0; is_stopped && !poll_one(fd, POLLIN, 0); yields++) {
        tell_simulator(SIMULATOR_YIELD);
        if (yields == MOST_YIELDS) clock_start();
    }
}

Error clock_simulate(Words *arguments, Buffer *reply) {
    (void)arguments;
    (void)reply;
    if (!simulated_time(false)) return failure("the simulator does not answer");
    /* Addresses decide what meets in a cache, and figures must repeat. */
    if (!write_file("/proc/sys/kernel/randomize_va_space", "0"))
        return system_failure("cannot fix the guest's addresses");
    /* So that nothing else runs while it has the clock stopped. musl lacks the call. */
    if (syscall(SYS_sched_setscheduler, 0, SCHED_FIFO | SCHED_RESET_ON_FORK,
                &(struct sched_param){.sched_priority = HIGHEST_PRIORITY}))
        return system_failure("cannot raise the probe's priority");
    is_simulated = true;
    return NULL;
}
