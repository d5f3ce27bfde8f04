#include "crash.h"

#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "calls.h"
#include "events.h"
#include "exposure.h"
#include "kernel_log.h"
#include "mappings.h"
#include "tasks.h"

enum { MOST_CRASHES = 64, MOST_LOCATED = 256, NOT_FROM_A_HANDLER = -1 };
enum { CALLS_BEFORE_RETURN = 8, CALLS_BEFORE_PANIC_ENDS = 20000 };
#define STUCK (100 * MILLISECOND)

static bool stop_is_expected, root_was_killed, child_was_killed;
static bool has_recovered; /* from a fault, so it may take them by design */

void crash_expect_stop(bool expected) { stop_is_expected = expected; }

/* Programs end their own helpers with SIGTERM, SIGKILL or SIGPIPE. Nobody means one of these. */
static bool is_fault(int number) {
    return number == SIGBUS || number == SIGSEGV || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGSYS || number == SIGTRAP;
}

/* The mapping and the offset, then what tells the causes of SIGBUS apart: the file's size, and
 * whether its file system is full. */
static Words locate(pid_t tid, uintptr_t address) {
    Mapping m;
    bool found = false;
    for (const char *next = address ? mappings_read(tid) : ""; !found && mappings_next(&next, &m);)
        found = address >= m.start && address < m.end;
    char path[PATH_MAX] = "";
    if (found) snprintf(path, sizeof path, "%.*s", (int)m.name.size, m.name.data);
    struct stat file;
    struct statfs system;
    bool is_file = *path == '/';
    Buffer words = {0};
    put_text(&words, path);
    put_number(&words, found ? (int64_t)(m.offset + (address - m.start)) : -1);
    put_number(&words, is_file && (mapping_stat(tid, &m, &file) || stat(path, &file) == 0)
                           ? file.st_size
                           : -1);
    put_number(&words, is_file && statfs(dirname(path), &system) == 0 && system.f_blocks &&
                           !system.f_bavail);
    return (Words){words.data, words.size};
}

static bool is_blocked(pid_t tid, int number) {
    return signal_set_of(tid, "SigBlk:") >> (number - 1) & 1;
}

/* A handler runs below a frame in which the kernel has saved the stack pointer and the program
 * counter of the fault. */
static bool is_below_frame(const Task *task, uintptr_t stack_pointer) {
    enum { NEAR = 1 << 20 };
    static uintptr_t words[(256 << 10) / sizeof(uintptr_t)];
    const Signals *signals = &task->signals;
    uintptr_t stack = stack_pointer / sizeof *words * sizeof *words;
    size_t size = sizeof words;
    if (stack < signals->stack && signals->stack - stack < size) size = signals->stack - stack;
    /* Just above the fault, it has either jumped out, or it has an alternate stack there. */
    if (stack >= signals->stack && stack - signals->stack < NEAR &&
        !is_blocked(task->tid, signals->fault.number))
        return false;
    size_t count = memory_of(task->tid, stack, words, size) / sizeof *words;
    for (size_t i = 0; i + 2 < count; i++)
        if (words[i] == signals->stack &&
            (words[i + 1] == signals->counter || words[i + 2] == signals->counter))
            return true;
    return false;
}

bool crash_note_stop(Task *task) {
    Signals *signals = &task->signals;
    if (signals->state != IN_HANDLER) return true;
    Registers at = registers_read(task->tid);
    if (at.was_killed) return false;
    bool is_below = is_below_frame(task, at.stack);
    if (registers_read(task->tid).was_killed)
        return false; /* its stack may have gone while we read it */
    signals->is_below_frame = is_below;
    signals->last_stop = now();
    return true;
}

static bool is_in_handler(const Task *task) {
    return task->signals.state == IN_HANDLER && task->signals.is_below_frame;
}

/* Rises with each reply, and with each read by any thread of the process, to which the work may
 * have moved. */
static int64_t progress_of(const Task *task) {
    static Buffer text;
    return streams_progress() +
           (read_file(&text, "/proc/%d/io", task->process) ? sum_field(text.data, "syscr:") : 0);
}

static bool has_not_gone_on(const Task *task) {
    return task->signals.state == DIVERTED && task->signals.progress == progress_of(task);
}

void crash_note_signal(Task *task, int number) {
    static int located;
    Signals *signals = &task->signals;
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_signo != number)
        return; /* it has been killed */
    bool from_kernel = info.si_code > 0 && is_fault(info.si_signo);
    signals->last =
        (Signal){info.si_signo, info.si_code, from_kernel ? (uintptr_t)info.si_addr : 0, {0}, {0}};
    if (!is_fault(info.si_signo)) return;
    if (info.si_signo == SIGBUS && from_kernel)
        exposure_note_bus_error(task->tid, signals->last.address);
    /* A handler that aborts, or raises its signal again, must not wipe out the fault that it is
     * handling. */
    if (is_in_handler(task) || (!from_kernel && has_not_gone_on(task))) return;
    has_recovered |= signals->state != GOING_ON;
    streams_drain();
    Registers at = registers_read(task->tid);
    *signals = (Signals){
        .last = signals->last,
        .fault = signals->last,
        .state = IN_HANDLER,
        .stack = at.stack,
        .counter = at.counter,
        .time = now(),
        .progress = progress_of(task),
    };
    streams_totals(signals->fault.printed);
    /* At once, since its handler may unmap the file; but not without end, since some runtimes fault
     * by design. */
    if (from_kernel && located++ < MOST_LOCATED)
        signals->fault.place = locate(task->tid, signals->fault.address);
}

static bool is_sigreturn(long number) {
#if defined(SYS_sigreturn)
    if (number == SYS_sigreturn) return true;
#endif
    return number == SYS_rt_sigreturn;
}

void crash_note_call(Task *task) {
    Signals *signals = &task->signals;
    if (signals->state == GOING_ON || is_sigreturn(task->call.number) || is_in_handler(task))
        return;
    if (signals->state == IN_HANDLER) signals->state = OUT_OF_HANDLER;
    has_recovered = true;
    int most_calls = signals->state == DIVERTED ? CALLS_BEFORE_PANIC_ENDS : CALLS_BEFORE_RETURN;
    bool takes_up_work = calls_sorts(&task->call) & (CALL_OPENS | CALL_READS | CALL_RECEIVES);
    if (takes_up_work || ++signals->calls > most_calls) signals->state = GOING_ON;
}

void crash_note_return(Task *task, const Registers *after) {
    Signals *signals = &task->signals;
    if (signals->state == GOING_ON || signals->state == DIVERTED ||
        !is_sigreturn(task->call.number))
        return;
    if (after->counter == signals->counter)
        signals->state = GOING_ON;
    else if (!is_in_handler(task))
        signals->state = DIVERTED;
    signals->was_diverted = signals->state == DIVERTED;
    has_recovered |= signals->state != IN_HANDLER;
}

/* With no `task`, only the signal's number is known. */
static void put_crash(bool is_sure, pid_t process, pid_t root, const Task *task,
                      const Signal *signal, int handler_exit_code) {
    Words place =
        signal->place.size ? signal->place : locate(task ? task->tid : 0, signal->address);
    Buffer *words = event("crash");
    put_number(words, is_sure);
    put_number(words, signal->number);
    put_number(words, task != NULL);
    put_number(words, signal->code);
    put_number(words, signal->address);
    put_number(words, process != root);
    put_number(words, task && task->tid != process);
    put_number(words, handler_exit_code);
    for (int i = 0; i < OUTPUTS; i++) put_number(words, signal->printed[i]);
    buffer_add(words, place.data, place.size);
}

/* Once for each process. */
static void report(pid_t process, pid_t root, const Task *task, const Signal *signal,
                   int handler_exit_code) {
    static pid_t reported[MOST_CRASHES];
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (reported[i] == process) return;
    if (count == MOST_CRASHES) return;
    reported[count++] = process;
    put_crash(true, process, root, task, signal, handler_exit_code);
}

static bool is_crash(int status, bool is_root) {
    return WIFSIGNALED(status) && (is_fault(WTERMSIG(status)) || (is_root && !stop_is_expected));
}

void crash_note_exit(Task *task, int status, pid_t root) {
    static int suspicions;
    Signals *signals = &task->signals;
    if (signals->has_exited) return;
    signals->has_exited = true;
    int exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : NOT_FROM_A_HANDLER;
    if (is_crash(status, task->process == root) && WTERMSIG(status) == signals->last.number) {
        bool is_from_the_fault = is_fault(signals->last.number) || is_in_handler(task);
        report(task->process, root, task, is_from_the_fault ? &signals->fault : &signals->last,
               NOT_FROM_A_HANDLER);
    } else if (is_in_handler(task)) {
        /* Another thread may end the process in good order just as this one handles a fault that
         * was meant. */
        bool is_bad_end = status && !stop_is_expected;
        long call = task->call.number;
        bool ends_process = call == SYS_exit_group || (call == SYS_exit && tasks_count() == 1);
        bool is_stuck = signals->last_stop - signals->time > STUCK;
        if (!has_recovered || is_bad_end || (ends_process && WIFEXITED(status)) || is_stuck)
            report(task->process, root, task, &signals->fault, exit_code);
    } else if (has_not_gone_on(task) && exit_code > 0) {
        report(task->process, root, task, &signals->fault, exit_code);
    } else if (signals->was_diverted && exit_code > 0 && suspicions++ < MOST_CRASHES) {
        put_crash(false, task->process, root, task, &signals->fault,
                  exit_code); /* the host reads its last words */
    }
}

void crash_note_death(pid_t process, int status, pid_t root) {
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        if (stop_is_expected) return;
        *(process == root ? &root_was_killed : &child_was_killed) = true;
    } else if (is_crash(status, process == root)) {
        report(process, root, NULL, &(Signal){.number = WTERMSIG(status)}, NOT_FROM_A_HANDLER);
    }
}

void crash_report_kills(void) {
    kernel_log_report();
    if (!root_was_killed && !child_was_killed) return;
    OomKill oom = kernel_log_oom_kill();
    if (oom == OOM_KILLED)
        event("oom");
    else if (root_was_killed)
        report(0, 0, NULL, &(Signal){.number = SIGKILL}, NOT_FROM_A_HANDLER);
    else if (oom == OOM_UNKNOWN)
        event("unexplained-kill");
}
