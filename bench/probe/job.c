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

static struct {
    pid_t supervisor; /* or 0 */
    int events;       /* the pipe from it */
} job;

/* This ends the subject's whole tree: the kernel kills a traced one with its tracer, and keeper.c
 * an untraced one. */
void job_abort(void) {
    if (!job.supervisor) return;
    kill(job.supervisor, SIGTERM);
    kill(job.supervisor, SIGCONT);
    waitpid(job.supervisor, NULL, 0);
    close(job.events);
    job.supervisor = 0;
    undo_now();
}

/* Waits a while for events. Replies with the next bytes of them, and whether more may follow. */
static Error relay_events(int64_t patience, Buffer *reply) {
    static char chunk[64 << 10];
    size_t size = 0;
    int timeout_ms = patience / MILLISECOND;
    while (job.supervisor && size < sizeof chunk && poll_one(job.events, POLLIN, timeout_ms)) {
        ssize_t more = read(job.events, chunk + size, sizeof chunk - size);
        if (more > 0)
            size += more;
        else
            job_abort();
        timeout_ms = 0;
    }
    put_bytes(reply, chunk, size);
    put_number(reply, job.supervisor != 0);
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
    pid_t probe = getpid();
    pid_t child = fork();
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
    job.supervisor = child;
    job.events = ends[0];
    return relay_events(patience, reply);
}

Error job_poll(Words *arguments, Buffer *reply) {
    return job.supervisor ? relay_events(take_number(arguments), reply)
                          : failure("no job is running");
}
