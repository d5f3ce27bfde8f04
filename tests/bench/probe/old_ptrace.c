/* Linked into a probe, as old_kernel.c is, this makes it trace as on an old kernel.
 *
 * With $LINUX_4_4, a thread that goes on from a seccomp stop with PTRACE_SYSCALL stops again as it
 * enters that call, and an inotify watch sends nothing, as on an overlay. With $NO_INOTIFY, there
 * is no inotify at all. */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t at_seccomp_stop, at_entry_stop;

pid_t waitpid(pid_t wanted, int *status, int options) {
    pid_t tid = at_entry_stop;
    if (tid && wanted == -1) {
        at_entry_stop = 0;
        *status = (SIGTRAP | 0x80) << 8 | 0x7f;
        return tid;
    }
    tid = syscall(SYS_wait4, wanted, status, options, NULL);
    at_seccomp_stop = tid > 0 && status && *status >> 16 == PTRACE_EVENT_SECCOMP ? tid : 0;
    return tid;
}

long ptrace(int request, ...) {
    va_list arguments;
    va_start(arguments, request);
    pid_t tid = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *), *data = va_arg(arguments, void *);
    va_end(arguments);
    if (request != PTRACE_SYSCALL || tid != at_seccomp_stop || !getenv("LINUX_4_4"))
        return syscall(SYS_ptrace, request, tid, address, data);
    at_seccomp_stop = 0;
    at_entry_stop = tid;
    return raise(SIGCHLD);
}

int inotify_init1(int flags) {
    errno = ENOSYS;
    return getenv("NO_INOTIFY") ? -1 : syscall(SYS_inotify_init1, flags);
}

int inotify_add_watch(int fd, const char *path, uint32_t events) {
    return getenv("LINUX_4_4") ? 1 : syscall(SYS_inotify_add_watch, fd, path, events);
}
