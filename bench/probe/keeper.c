#include "keeper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "descendants.h"
#include "events.h"

#define LONGEST_KILLING (20 * SECOND)
enum { RETRY_MICROSECONDS = 2000 };

static void keep(pid_t supervisor) {
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGCHLD);
    prctl(PR_SET_NAME, "hilbench-keeper");
    events_close();
    sigwaitinfo(&endings, NULL);
    kill(supervisor, SIGKILL);
    waitpid(supervisor, NULL, 0);
    for (int64_t deadline = now() + LONGEST_KILLING; now() < deadline; usleep(RETRY_MICROSECONDS)) {
        pid_t ended;
        while ((ended = waitpid(-1, NULL, __WALL | WNOHANG)) > 0) continue;
        if (ended < 0) break; /* no child is left */
        descendants_signal(SIGKILL);
    }
    _exit(0);
}

Error keeper_start(void) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    setsid(); /* out of reach of a signal to the probe's group */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t keeper = getpid();
    pid_t supervisor = fork();
    if (supervisor > 0) keep(supervisor);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (supervisor < 0) return system_failure("cannot start a job");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper) _exit(1);
    return NULL;
}
