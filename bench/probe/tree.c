#include "tree.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "census.h"
#include "events.h"
#include "kernel_log.h"
#include "launch.h"
#include "tasks.h"
#include "timing.h"
#include "tracer.h"

static pid_t root;
static int wake_fd = -1, root_status;
static int64_t root_end;
static bool gone = true, signalled, killing;

int tree_fd(void) { return wake_fd; }
bool tree_is_gone(void) { return gone; }
bool tree_root_has_ended(void) { return root_end; }
int tree_root_status(void) { return root_status; }
int64_t tree_root_end(void) { return root_end; }
bool tree_has_failed(void) { return root_status || tasks_are_too_many() || tracer_was_escaped(); }

static bool has_started(void) {
    return tasks_are_traced() ? tracer_saw_exec() : launch_has_started();
}

static void on_death(pid_t tid, int status, int64_t time) {
    Task *task = task_find(tid);
    pid_t process = task ? task->process : tid;
    if (task) crash_note_exit(task, status, root);
    task_forget(tid);
    crash_note_death(process, status, root);
    if (tasks_are_traced() && tid == process && !killing) tracer_release_orphans();
    if (tid != root || signalled) return;
    root_end = time;
    root_status = status;
    if (!has_started()) return;
    Spent spent = timing_spent();
    Buffer *exit = event("exit");
    put_number(exit, time);
    put_number(exit, status);
    timing_put(exit, spent);
}

/* With no stop at exit, a process's counters are read while it is a zombie. */
static pid_t reap_untraced(int *status, int64_t *time) {
    siginfo_t ended = {0};
    if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT))
        return waitpid(-1, status, __WALL | WNOHANG);
    *time = now();
    Task *task = task_find(ended.si_pid);
    if (task) task_leave(task);
    return ended.si_pid ? waitpid(ended.si_pid, status, 0) : 0;
}

void tree_service(void) {
    struct signalfd_siginfo ignored;
    while (read(wake_fd, &ignored, sizeof ignored) > 0) continue;
    /* A bounded batch, so that a subject that stops without pause cannot keep us from its deadline.
     */
    for (int handled = 0; handled < 16; handled++) {
        int status;
        int64_t time = 0;
        pid_t tid = tasks_are_traced() ? waitpid(-1, &status, __WALL | WNOHANG)
                                       : reap_untraced(&status, &time);
        if (tid <= 0) {
            gone = tid < 0 && errno == ECHILD;
            return;
        }
        if (WIFSTOPPED(status))
            tracer_on_stop(tid, status, killing);
        else
            on_death(tid, status, time ? time : now());
    }
    raise(SIGCHLD);
}

/* False if nothing happened. */
static bool service_within(int64_t deadline) {
    bool is_woken =
        poll(&(struct pollfd){wake_fd, POLLIN, 0}, 1, (deadline - now()) / MILLISECOND + 1) > 0;
    if (is_woken) tree_service();
    return is_woken;
}

static Error prepare(void) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    wake_fd = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
    if (wake_fd < 0) return system_failure("signalfd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    kernel_log_start();
    return NULL;
}

Error tree_spawn(Words argv, Words environment, const int streams[3]) {
    Error error = wake_fd < 0 ? prepare() : NULL;
    if (error || (error = launch(argv, environment, streams, &root))) return error;
    gone = signalled = killing = false;
    root_end = root_status = 0;
    crash_expect_stop(false);
    tracer_begin(root);
    Task *first = task_add(root);
    if (!tasks_are_traced() && launch_has_started()) {
        if (first) first->space = root;
        launch_report_start();
    }
    for (int64_t deadline = now() + 30 * SECOND; !has_started() && !gone && now() < deadline;)
        service_within(deadline);
    return has_started() ? NULL : launch_report_failure();
}

void tree_signal(int number) {
    if (!gone) tree_service(); /* a death that came just before is the subject's own */
    if (gone) return;
    signalled = true;
    crash_expect_stop(true);
    if (number == SIGKILL && !root_end)
        kill(-root, number); /* before the census, which a fork bomb would slow down */
    census_signal(number);
}

Error tree_kill(void) {
    if (!gone) tree_service();
    if (tasks_are_too_many()) event("swarm");
    killing = true;
    for (int64_t deadline = now() + 20 * SECOND; !gone && now() < deadline;) {
        tree_signal(SIGKILL);
        for (int64_t again = now() + 5 * SECOND; !gone && now() < again;)
            if (!service_within(now() + 100 * MILLISECOND)) break;
    }
    return gone ? NULL : failure("the subject is stuck in the kernel and survives SIGKILL");
}
