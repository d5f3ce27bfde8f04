#include "halt.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <time.h>

#include "tasks.h"

/* The stop is never waited for, so the tracer still hears of it, or of another that came first. */
void halt_thread(pid_t tid, int64_t deadline, RegisterSet *registers) {
    if (registers_read_set(tid, NT_PRSTATUS, registers)) return;
    if (!tasks_are_traced() && ptrace(PTRACE_SEIZE, tid, 0, 0)) return;
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0)) return;
    while (!registers_read_set(tid, NT_PRSTATUS, registers) && now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 200 * MICROSECOND}, NULL);
}

void halt_release(pid_t tid) {
    if (tasks_are_traced()) return;
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tid, 0, &info);
    bool is_at_signal = info.si_code >> 8 != PTRACE_EVENT_STOP;
    ptrace(PTRACE_DETACH, tid, 0, (long)(is_at_signal ? info.si_signo : 0));
}
