#include "fault_kill.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "blocked.h"
#include "calls.h"
#include "events.h"
#include "procfs.h"
#include "step.h"
#include "tree.h"
#include "waiting.h"

static struct {
    bool has_struck, came_before;
    const char *stale_path; /* or NULL */
    struct stat stale;
    int changes;     /* an inotify descriptor for it, or -1 */
    bool was_opened; /* for writing, as tracing has shown */
} fault;

bool kill_has_struck(void) { return fault.has_struck; }
bool kill_came_before(void) { return fault.came_before; }

/* As the OOM killer or a watchdog would: every process, with no warning. */
static Error kill_subject(Words *arguments) {
    (void)arguments;
    waiting_serve(0);
    if (!subject_is_running() || tree_has_failed()) return NULL;
    fault.has_struck = true;
    event("armed");
    return tree_kill();
}
STEP("kill", kill_subject, "");

static Error follow_kill(Words *arguments) {
    (void)arguments;
    fault.came_before = true;
    return NULL;
}
STEP("after-kill", follow_kill, "");

/* Waits until a change to the file would get another time. A file system that keeps no fractions
 * may count in steps of two seconds, and any other in the kernel's ticks. */
static void outwait(struct timespec changed) {
    int64_t step = changed.tv_nsec ? 20 * MILLISECOND : 2 * SECOND + 20 * MILLISECOND;
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    int64_t left = smaller(nanoseconds(changed) + step - nanoseconds(date), step);
    if (left > 0) nanosleep(&(struct timespec){left / SECOND, left % SECOND}, NULL);
}

/* Its times miss a file that is only opened for writing. Tracing sees that. So does inotify, for an
 * untraced run, if the kernel has it and, before Linux 4.9, if the file is on no overlay. */
void kill_note_stale_file(const char *path) {
    if (stat(path, &fault.stale)) return;
    fault.stale_path = path;
    outwait(fault.stale.st_ctim);
    calls_want(CALL_CREATES);
    fault.changes = inotify_init1(IN_CLOEXEC);
    inotify_add_watch(fault.changes, path, IN_CLOSE_WRITE | IN_MODIFY | IN_ATTRIB);
}

void kill_note_open(pid_t tid, const Registers *call, long fd) {
    struct stat file;
    if (!fault.stale_path || !descriptor_stat(tid, fd, &file)) return;
    if (file.st_dev != fault.stale.st_dev || file.st_ino != fault.stale.st_ino) return;
    fault.was_opened |= (calls_open_flags(tid, call) & (O_WRONLY | O_RDWR)) != 0;
}

bool kill_file_is_stale(void) {
    struct stat file;
    if (!fault.stale_path || stat(fault.stale_path, &file)) return false;
    if (fault.was_opened || poll_one(fault.changes, POLLIN, 0)) return false;
    return file.st_ino == fault.stale.st_ino &&
           nanoseconds(file.st_ctim) == nanoseconds(fault.stale.st_ctim);
}
