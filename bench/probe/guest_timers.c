#include "guest_timers.h"

#if defined(__riscv)
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A time that is long past is earlier than whatever the kernel thinks it is waiting for. */
static bool ring_on(int core, int timer) {
    const struct itimerspec at_boot = {.it_value.tv_nsec = 1};
    uint64_t rings;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0 &&
           timerfd_settime(timer, TFD_TIMER_ABSTIME, &at_boot, NULL) == 0 &&
           read(timer, &rings, sizeof rings) == sizeof rings;
}

Error guest_timers_restart(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores))
        return system_failure("cannot list the guest's cores");
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    bool has_rung = timer >= 0;
    for (int core = 0; core < CPU_SETSIZE && has_rung; core++)
        if (CPU_ISSET(core, &cores)) has_rung = ring_on(core, timer);
    Error error = NULL;
    if (!has_rung || sched_setaffinity(0, sizeof cores, &cores))
        error = system_failure("cannot restart the guest's timers");
    close_fd(&timer);
    return error;
}
#else
Error guest_timers_restart(void) { return NULL; }
#endif
