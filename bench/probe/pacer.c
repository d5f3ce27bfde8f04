/* An idle guest jumps to its next timer, so a subject would see hours pass between two steps of a
 * test, and its own timeouts expire. A process that spins whenever nothing else runs prevents that.
 */
#include "pacer.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t pacer; /* or 0 */

static void spin(pid_t probe) {
    prctl(PR_SET_NAME, "hilbench-pacer");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != probe) _exit(0);
    /* musl lacks the call. */
    syscall(SYS_sched_setscheduler, 0, SCHED_IDLE, &(struct sched_param){0});
    for (;;) continue;
}

Error pacer_start(void) {
    if (pacer) return NULL;
    pid_t probe = getpid();
    pid_t child = fork();
    if (child < 0) return system_failure("cannot start a job");
    if (!child) spin(probe);
    pacer = child;
    return NULL;
}

void pacer_end(void) {
    if (!pacer) return;
    kill(pacer, SIGKILL);
    waitpid(pacer, NULL, 0);
    pacer = 0;
}

void pacer_suspend(void) {
    if (pacer) kill(pacer, SIGSTOP);
}

void pacer_resume(void) {
    if (pacer) kill(pacer, SIGCONT);
}
