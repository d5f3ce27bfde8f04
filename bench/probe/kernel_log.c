#include "kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "events.h"

enum { MOST_REPORTED = 200, MOST_READ = 100000 };

static int64_t kills_before = -1;
static int kernel_log = -1;
static bool names_a_kill, is_whole;

/* -1 before Linux 4.13. */
static int64_t oom_kills(void) {
    static Buffer counters;
    return read_file(&counters, "/proc/vmstat") ? sum_field(counters.data, "oom_kill ") : -1;
}

void kernel_log_start(void) {
    kills_before = oom_kills();
    kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    lseek(kernel_log, 0, SEEK_END);
}

void kernel_log_report(void) {
    static char record[8192];
    for (int lines = 0; lines < MOST_READ; lines++) {
        ssize_t got = read(kernel_log, record, sizeof record - 1);
        if (got <= 0) {
            is_whole = got < 0 && errno == EAGAIN;
            break;
        }
        record[got] = 0;
        const char *message = strchr(record, ';');
        names_a_kill |= strstr(record, "Killed process") != NULL;
        if (message && lines < MOST_REPORTED)
            put_bytes(event("kernel"), message + 1, strcspn(message + 1, "\n"));
    }
}

OomKill kernel_log_oom_kill(void) {
    if (kills_before >= 0) return oom_kills() > kills_before ? OOM_KILLED : OOM_SPARED;
    if (names_a_kill) return OOM_KILLED;
    return is_whole ? OOM_SPARED : OOM_UNKNOWN;
}
