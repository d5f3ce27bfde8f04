#include "tree.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "descendants.h"
#include "events.h"
#include "hang.h"
#include "kernel_log.h"
#include "launch.h"
#include "streams.h"
#include "tasks.h"
#include "timing.h"
#include "tracer.h"

enum { LARGEST_BATCH = 16 }; /* of stops and deaths */
#define LONGEST_START (30 * SECOND)
#define LONGEST_KILLING (20 * SECOND)
/* SIGKILL is sent again after the first of these, or after the second passes with no news. */
#define KILL_AGAIN_AFTER (5 * SECOND)
#define KILL_AGAIN_IF_QUIET (100 * MILLISECOND)

static struct {
    pid_t root; /* the first process */
    int root_status;
    int64_t root_end; /* 0 until then */
    int last_status;  /* these two are the same, but are also set after our signal */
    int64_t last_end;
    int wake_fd; /* a signalfd for SIGCHLD */
    bool is_gone;
    bool was_signalled; /* by us */
    bool is_being_killed;
} tree = {.wake_fd = -1, .is_gone = true};

int tree_fd(void) { return tree.wake_fd; }
pid_t tree_root(void) { return tree.root; }
bool tree_is_gone(void) { return tree.is_gone; }
bool tree_root_has_ended(void) { return tree.root_end; }
int tree_root_status(void) { return tree.root_status; }
int64_t tree_root_end(void) { return tree.root_end; }
bool tree_has_failed(void) {
    return tree.root_status || tasks_are_too_many() || tracer_was_escaped();
}

bool tree_root_ending(int *status, int64_t *time) {
    *status = tree.last_status;
    *time = tree.last_end;
    return tree.last_end;
}

static bool has_started(void) {
    return tasks_are_traced() ? tracer_saw_exec() : launch_has_started();
}

static void on_death(pid_t tid, int status, int64_t time) {
    Task *task = task_find(tid);
    pid_t process = task ? task->process : tid;
    if (task) crash_note_exit(task, status, tree.root);
    task_forget(tid);
    crash_note_death(process, status, tree.root);
    if (tasks_are_traced() && tid == process && !tree.is_being_killed) tracer_release_orphans();
    if (tid != tree.root) return;
    tree.last_end = time;
    tree.last_status = status;
    if (tree.was_signalled) return;
    tree.root_end = time;
    tree.root_status = status;
    if (!has_started()) return;
    Spent spent = timing_spent();
    Buffer *words = event("exit");
    put_number(words, time);
    put_number(words, status);
    timing_put(words, spent);
}

/* With no stop at exit, a process's counters are read while it is a zombie. */
static pid_t reap_untraced(int *status, int64_t *time) {
    siginfo_t ended = {0};
    if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT))
        return waitpid(-1, status, __WALL | WNOHANG);
    *time = stamp();
    Task *task = task_find(ended.si_pid);
    if (task) task_leave(task);
    return ended.si_pid ? waitpid(ended.si_pid, status, 0) : 0;
}

void tree_service(void) {
    struct signalfd_siginfo ignored;
    while (read(tree.wake_fd, &ignored, sizeof ignored) > 0) continue;
    /* A bounded batch, or a subject that stops without pause would keep us from its deadline. */
    for (int handled = 0; handled < LARGEST_BATCH; handled++) {
        int status;
        int64_t time = 0;
        pid_t tid = tasks_are_traced() ? waitpid(-1, &status, __WALL | WNOHANG)
                                       : reap_untraced(&status, &time);
        if (tid <= 0) {
            tree.is_gone = tid < 0 && errno == ECHILD;
            return;
        }
        if (WIFSTOPPED(status))
            tracer_on_stop(tid, status, tree.is_being_killed);
        else
            on_death(tid, status, time ? time : stamp());
    }
    raise(SIGCHLD); /* so that we are woken for the rest */
}

/* False if nothing happened. */
static bool service_within(int64_t deadline) {
    bool is_woken = poll_one(tree.wake_fd, POLLIN, (deadline - now()) / MILLISECOND + 1);
    if (is_woken) tree_service();
    return is_woken;
}

static Error prepare(void) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    tree.wake_fd = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
    if (tree.wake_fd < 0) return system_failure("signalfd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    kernel_log_start();
    return NULL;
}

static Error start_root(Words argv, Words environment, const int streams[3]) {
    Error error = tree.wake_fd < 0 ? prepare() : NULL;
    if (!error) error = launch(argv, environment, streams, &tree.root);
    if (error) return error;
    tree.is_gone = tree.was_signalled = tree.is_being_killed = false;
    tree.root_end = tree.root_status = tree.last_end = tree.last_status = 0;
    crash_expect_stop(false);
    tracer_begin(tree.root);
    Task *first = task_add(tree.root);
    if (!tasks_are_traced() && launch_has_started()) {
        if (first) first->space = tree.root;
        launch_report_start();
    }
    int64_t deadline = now() + LONGEST_START;
    while (!has_started() && !tree.is_gone && now() < deadline) service_within(deadline);
    return has_started() ? NULL : launch_report_failure();
}

Error tree_spawn(Words argv, Words environment) {
    int child_ends[3];
    Error error = streams_open(child_ends);
    if (!error) error = start_root(argv, environment, child_ends);
    for (int i = 0; i < 3; i++) close(child_ends[i]);
    return error;
}

static void expect_end(void) {
    tree.was_signalled = true;
    crash_expect_stop(true);
}

void tree_signal(int number) {
    if (!tree.is_gone) tree_service(); /* a death that came just before is the subject's own */
    if (tree.is_gone) return;
    expect_end();
    /* Before listing the descendants, which a fork bomb would slow down. */
    if (number == SIGKILL && !tree.root_end) kill(-tree.root, number);
    descendants_signal(number);
}

Error tree_kill(void) {
    if (!tree.is_gone) tree_service();
    if (tasks_are_too_many()) event("too-many-tasks");
    tree.is_being_killed = true;
    if (!tree.is_gone && !tree_has_failed() && hang_is_noted()) {
        expect_end(); /* whatever it does from here on may be our doing */
        hang_report();
    }
    for (int64_t deadline = now() + LONGEST_KILLING; !tree.is_gone && now() < deadline;) {
        tree_signal(SIGKILL);
        for (int64_t again = now() + KILL_AGAIN_AFTER; !tree.is_gone && now() < again;)
            if (!service_within(now() + KILL_AGAIN_IF_QUIET)) break;
    }
    return tree.is_gone ? NULL : failure("the subject is stuck in the kernel and survives SIGKILL");
}
