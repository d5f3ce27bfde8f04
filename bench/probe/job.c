/* A job is one run of the subject. Its script runs in a process of its own, the supervisor, so that
 * work on the link never delays a time stamp and whatever it mounts vanishes with it. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "requests.h"
#include "script.h"
#include "undo.h"

static pid_t supervisor;
static int events = -1;

/* This ends the subject's whole tree: the kernel kills a traced one with its tracer, and keeper.c
 * an untraced one. */
void job_abort(void) {
    if (!supervisor) return;
    kill(supervisor, SIGTERM);
    kill(supervisor, SIGCONT);
    waitpid(supervisor, NULL, 0);
    close(events);
    supervisor = 0;
    undo_now();
}

/* Waits a while for events. Replies with the next bytes of them, and whether more may follow. */
static Error report(int64_t patience, Buffer *reply) {
    static char chunk[64 << 10];
    size_t size = 0;
    int wait = patience / MILLISECOND;
    for (; supervisor && size < sizeof chunk &&
           poll(&(struct pollfd){events, POLLIN, 0}, 1, wait) > 0;
         wait = 0) {
        ssize_t got = read(events, chunk + size, sizeof chunk - size);
        if (got > 0)
            size += got;
        else
            job_abort();
    }
    put_bytes(reply, chunk, size);
    put_number(reply, supervisor != 0);
    return NULL;
}

/* It is also the first poll, so a short job takes one exchange. */
Error job_start(Words *arguments, Buffer *reply) {
    int64_t patience = take_number(arguments);
    job_abort();
    Error error = script_check(*arguments);
    if (error) return error;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return system_failure("cannot start a job");
    sigset_t ending, before; /* held back until the child has dropped the probe's handler */
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, &before);
    pid_t probe = getpid(), child = fork();
    if (!child) {
        signal(SIGTERM, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &ending, NULL);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        close(ends[0]);
        if (getppid() == probe) script_run(*arguments, ends[1]);
        _exit(0);
    }
    error = child < 0 ? system_failure("cannot start a job") : NULL;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return error;
    }
    supervisor = child;
    events = ends[0];
    return report(patience, reply);
}

Error job_poll(Words *arguments, Buffer *reply) {
    return supervisor ? report(take_number(arguments), reply) : failure("no job is running");
}
