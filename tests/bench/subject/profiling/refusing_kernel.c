/* Takes the place of syscall in a probe. perf_event_open fails with $PERF_ERRNO. With
 * $PERF_USER_ONLY set, it fails only if it is to sample the kernel. */
#undef syscall
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, ...);

long refusing_syscall(long number, long a, long b, long c, long d, long e, long f) {
    const struct perf_event_attr *event = (const void *)a;
    if (number != SYS_perf_event_open || (getenv("PERF_USER_ONLY") && event->exclude_kernel))
        return syscall(number, a, b, c, d, e, f);
    errno = atoi(getenv("PERF_ERRNO"));
    return -1;
}
