/* Takes the place of ptrace, waitpid and inotify in a probe, as on an old kernel.
 *
 * Before Linux 4.8, a thread that goes on from a seccomp stop with PTRACE_SYSCALL stops again as it
 * enters that call. Before 4.9, a watch on a file in an overlay is accepted and sends nothing. With
 * $NO_INOTIFY, there is no inotify at all. */
#undef ptrace
#undef waitpid
#undef inotify_init1
#undef inotify_add_watch
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static pid_t at_seccomp_stop, at_entry_stop;

pid_t old_waitpid(pid_t wanted, int *status, int options) {
    pid_t tid = at_entry_stop;
    if (tid && wanted == -1) {
        at_entry_stop = 0;
        *status = (SIGTRAP | 0x80) << 8 | 0x7f;
        return tid;
    }
    tid = waitpid(wanted, status, options);
    at_seccomp_stop = tid > 0 && status && *status >> 16 == PTRACE_EVENT_SECCOMP ? tid : 0;
    return tid;
}

long old_ptrace(int request, ...) {
    va_list arguments;
    va_start(arguments, request);
    pid_t tid = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *), *data = va_arg(arguments, void *);
    va_end(arguments);
    if (request != PTRACE_SYSCALL || tid != at_seccomp_stop)
        return ptrace(request, tid, address, data);
    at_seccomp_stop = 0;
    at_entry_stop = tid;
    return raise(SIGCHLD);
}

int old_inotify_init1(int flags) {
    errno = ENOSYS;
    return getenv("NO_INOTIFY") ? -1 : inotify_init1(flags);
}

int old_inotify_add_watch(int fd, const char *path, uint32_t events) {
    (void)path;
    (void)events;
    return fd < 0 ? -1 : 1;
}
