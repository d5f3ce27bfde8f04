#include "tree.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"
#include "events.h"
#include "launch.h"
#include "memory.h"
#include "streams.h"
#include "tasks.h"
#include "timing.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80 };

static pid_t root;
static int wake_fd = -1, root_status;
static int64_t root_end;
static bool started, gone = true, killing;

int tree_fd(void) { return wake_fd; }
bool tree_is_gone(void) { return gone; }
bool tree_root_has_ended(void) { return root_end; }
int tree_root_status(void) { return root_status; }
int64_t tree_root_end(void) { return root_end; }
bool tree_has_failed(void) { return root_status || tasks_are_too_many(); }

static void on_birth(pid_t tid, bool borrowing) {
    Task *child = task_find(tid);
    if (!child && !(child = task_add(tid))) return;
    child->borrowing = borrowing;
    if (child->held) ptrace(PTRACE_CONT, tid, 0, 0);
    child->held = false;
}

static void on_stop(pid_t tid, int status) {
    int kind = status >> 16, number = WSTOPSIG(status), resume = PTRACE_CONT, deliver = 0;
    unsigned long detail = 0;
    Task *task = task_find(tid);
    if (!task && kind == PTRACE_EVENT_STOP && !killing && (task = task_add(tid))) {
        task->held = true;
        return;
    }
    if (!task || killing) {
        kill(tid, SIGKILL);
        ptrace(PTRACE_CONT, tid, 0, 0);
        return;
    }
    if (kind) ptrace(PTRACE_GETEVENTMSG, tid, 0, &detail);
    switch (kind) {
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE:
        on_birth(detail, kind == PTRACE_EVENT_VFORK);
        break;
    case PTRACE_EVENT_EXEC:
        *task = (Task){.tid = tid, .process = tid};
        if ((pid_t)detail != tid) task_forget(detail); /* a thread that calls exec takes over its leader's id */
        if (!started) launch_report_start(); /* here, since its exit may come in this same batch */
        started = true;
        break;
    case PTRACE_EVENT_SECCOMP:
        if (detail & CALL_ALLOCATES) memory_count_allocation();
        if (detail & CALL_RELEASES) memory_sample();
        /* Stopped again as the write returns, it cannot run past its ready line before we have read that. */
        if (detail & CALL_PRINTS && !streams_are_ready()) resume = PTRACE_SYSCALL;
        break;
    case PTRACE_EVENT_EXIT:
        memory_sample();
        if (WIFSIGNALED(detail)) crash_locate(tid, WTERMSIG(detail), &task->signal);
        task_leave(task);
        break;
    case PTRACE_EVENT_STOP:
        if (number != SIGTRAP) resume = PTRACE_LISTEN; /* job control: it stays stopped, as it would untraced */
        break;
    default:
        if (number == SYSCALL_STOP) streams_drain();
        else crash_note(tid, &task->signal), deliver = number;
    }
    ptrace(resume, tid, 0, (long)deliver);
}

static void on_death(pid_t tid, int status) {
    int64_t time = now();
    task_forget(tid);
    if (killing && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return;
    if (WIFSIGNALED(status)) crash_report(WTERMSIG(status), tid == root);
    if (tid != root) return;
    root_end = time;
    root_status = status;
    if (!started) return;
    Buffer *exit = event("exit");
    put_number(exit, time);
    put_number(exit, status);
    timing_put(exit);
}

void tree_service(void) {
    struct signalfd_siginfo ignored;
    while (read(wake_fd, &ignored, sizeof ignored) > 0) continue;
    /* A bounded batch, so that a subject that stops without pause cannot keep us from its deadline. */
    for (int handled = 0; handled < 16; handled++) {
        int status;
        pid_t tid = waitpid(-1, &status, __WALL | WNOHANG);
        if (tid <= 0) {
            gone = tid < 0 && errno == ECHILD;
            return;
        }
        (WIFSTOPPED(status) ? on_stop : on_death)(tid, status);
    }
    raise(SIGCHLD);
}

static void service_within(int64_t deadline) {
    if (poll(&(struct pollfd){wake_fd, POLLIN, 0}, 1, (deadline - now()) / MILLISECOND + 1) > 0) tree_service();
}

static Error prepare(void) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    wake_fd = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
    if (wake_fd < 0) return system_failure("signalfd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    crash_start();
    return NULL;
}

Error tree_spawn(Words argv, Words environment, const int streams[3]) {
    Error error = wake_fd < 0 ? prepare() : NULL;
    if (error || (error = launch(argv, environment, streams, &root))) return error;
    started = gone = killing = false;
    root_end = root_status = 0;
    on_birth(root, true);
    for (int64_t deadline = now() + 30 * SECOND; !started && !gone && now() < deadline;) service_within(deadline);
    return started ? NULL : launch_report_failure();
}

Error tree_kill(void) {
    if (!gone) tree_service(); /* a death that came just before is the subject's own */
    if (tasks_are_too_many()) event("swarm");
    killing = true;
    tasks_kill();
    for (int64_t deadline = now() + 20 * SECOND; !gone && now() < deadline;) service_within(deadline);
    return gone ? NULL : failure("the subject is stuck in the kernel and survives SIGKILL");
}
