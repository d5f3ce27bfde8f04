#include "kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "events.h"
#include "memory_cap.h"

enum { MOST_REPORTED = 200, MOST_READ = 100000 };

static struct {
    int64_t kills_before; /* by the OOM killer, or -1 if they are not counted */
    int log_fd;
    bool log_names_a_kill;
    bool log_is_whole; /* it was read to its end, with no record lost */
} kernel = {.kills_before = -1, .log_fd = -1};

/* -1 before Linux 4.13. */
static int64_t oom_kills(void) {
    static Buffer counters;
    return read_file(&counters, "/proc/vmstat") ? sum_field(counters.data, "oom_kill ") : -1;
}

void kernel_log_start(void) {
    kernel.kills_before = oom_kills();
    kernel.log_fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    lseek(kernel.log_fd, 0, SEEK_END);
}

/* Vendors' kernels often have Android's low memory killer too, whose kills are not counted. */
static bool names_a_kill(const char *record) {
    return strstr(record, "Killed process") || strstr(record, "send sigkill to") ||
           strstr(record, "lowmemorykiller: Killing");
}

void kernel_log_report(void) {
    static char record[8192];
    bool has_lost_some = false;
    for (int lines = 0; lines < MOST_READ; lines++) {
        ssize_t size = read(kernel.log_fd, record, sizeof record - 1);
        if (size < 0 && errno == EPIPE) { /* the oldest were overwritten, and the rest follow */
            has_lost_some = true;
            continue;
        }
        if (size <= 0) {
            kernel.log_is_whole = size < 0 && errno == EAGAIN && !has_lost_some;
            break;
        }
        record[size] = 0;
        const char *message = strchr(record, ';');
        kernel.log_names_a_kill |= names_a_kill(record);
        if (message && lines < MOST_REPORTED)
            put_bytes(event("kernel"), message + 1, strcspn(message + 1, "\n"));
    }
}

OomKill kernel_log_oom_kill(void) {
    if (kernel.log_names_a_kill) return OOM_KILLED;
    if (kernel.kills_before >= 0)
        return oom_kills() > kernel.kills_before ? OOM_KILLED : OOM_SPARED;
    if (memory_cap_ran_out()) return OOM_KILLED;
    return kernel.log_is_whole ? OOM_SPARED : OOM_UNKNOWN;
}
