#include "crash.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "events.h"
#include "mappings.h"

static int64_t oom_kills_before;
static int kernel_log = -1;

static int64_t oom_kills(void) {
    static Buffer counters;
    return read_file(&counters, "/proc/vmstat") ? sum_field(counters.data, "oom_kill ") : -1;
}

/* Programs end their own helpers with SIGTERM, SIGKILL or SIGPIPE. Nobody means one of these. */
static bool is_fault(int number) {
    return number == SIGBUS || number == SIGSEGV || number == SIGILL || number == SIGFPE || number == SIGABRT ||
           number == SIGSYS || number == SIGTRAP;
}

void crash_start(void) {
    oom_kills_before = oom_kills();
    kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    lseek(kernel_log, 0, SEEK_END);
}

void crash_report_kernel(void) {
    static char record[8192];
    ssize_t got;
    for (int lines = 0; lines < 200 && (got = read(kernel_log, record, sizeof record - 1)) > 0; lines++) {
        record[got] = 0;
        const char *message = strchr(record, ';');
        if (message) put_bytes(event("kernel"), message + 1, strcspn(message + 1, "\n"));
    }
}

/* What tells the causes of SIGBUS apart: the file's size now, or -1, and whether its file system is full. */
static void put_file_state(Buffer *words, pid_t tid, const Mapping *mapping) {
    char path[PATH_MAX], link[80];
    snprintf(path, sizeof path, "%.*s", (int)mapping->name.size, mapping->name.data);
    snprintf(link, sizeof link, "/proc/%d/map_files/%llx-%llx", tid, mapping->start, mapping->end);
    struct stat file;
    struct statfs system;
    bool is_file = *path == '/';
    put_number(words, is_file && (stat(link, &file) == 0 || stat(path, &file) == 0) ? file.st_size : -1);
    put_number(words, is_file && statfs(dirname(path), &system) == 0 && system.f_blocks && !system.f_bavail);
}

void crash_note(pid_t tid, Signal *last) {
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, tid, 0, &info)) return;
    bool from_kernel = info.si_code > 0 && is_fault(info.si_signo);
    /* A handler that raises its signal again must not wipe out the address of the fault. */
    if (from_kernel || info.si_signo != last->number)
        *last = (Signal){info.si_signo, info.si_code, from_kernel ? (uintptr_t)info.si_addr : 0};
}

void crash_locate(pid_t tid, int number, const Signal *last) {
    static int located;
    if (last->number != number || ++located > 64) return;
    Buffer *words = event("signal");
    put_number(words, number);
    put_number(words, last->code);
    put_number(words, last->address);
    Mapping mapping;
    for (const char *next = mappings_read(tid); mappings_next(&next, &mapping);) {
        if (last->address < mapping.start || last->address >= mapping.end) continue;
        put_bytes(words, mapping.name.data, mapping.name.size);
        put_number(words, mapping.offset + (last->address - mapping.start));
        put_file_state(words, tid, &mapping);
    }
}

void crash_report(int number, bool is_root) {
    static bool crashed, starved;
    if (number == SIGKILL && oom_kills() > oom_kills_before) {
        if (!starved) event("oom");
        starved = true;
    } else if (!crashed && (is_root || is_fault(number))) {
        Buffer *words = event("crash");
        put_number(words, number);
        put_number(words, is_root);
        crashed = true;
    }
}
