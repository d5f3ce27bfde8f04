#include "fault_kill.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "blocked.h"
#include "events.h"
#include "step.h"
#include "tree.h"
#include "waiting.h"

static struct {
    bool has_struck, came_before;
    const char *stale_path; /* or NULL */
    struct stat stale;
    int changes; /* an inotify descriptor for it, or -1 */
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

/* Its times miss a file that is only opened for writing, or written within the same second. */
void kill_note_stale_file(const char *path) {
    if (stat(path, &fault.stale)) return;
    fault.stale_path = path;
    fault.changes = inotify_init1(IN_CLOEXEC);
    inotify_add_watch(fault.changes, path, IN_CLOSE_WRITE | IN_MODIFY | IN_ATTRIB);
}

bool kill_file_is_stale(void) {
    struct stat file;
    if (!fault.stale_path || stat(fault.stale_path, &file)) return false;
    if (poll_one(fault.changes, POLLIN, 0)) return false;
    return file.st_ino == fault.stale.st_ino &&
           nanoseconds(file.st_ctim) == nanoseconds(fault.stale.st_ctim);
}
