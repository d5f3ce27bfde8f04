#include "crash.h"

#include <elf.h>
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
#include "crash_snapshot.h"
#include "events.h"
#include "exposure.h"
#include "kernel_log.h"
#include "procfs.h"
#include "output_log.h"
#include "readiness.h"
#include "replies.h"
#include "tasks.h"

enum { MOST_CRASHES = 64, MOST_LOCATED = 256, NOT_FROM_A_HANDLER = -1 };
enum { CALLS_BEFORE_RETURN = 8, CALLS_BEFORE_PANIC_ENDS = 20000 };
#define STUCK (100 * MILLISECOND) /* in a handler */

static struct {
    bool stop_is_expected;
    bool root_was_killed, child_was_killed; /* by a SIGKILL that was not ours */
    bool has_recovered;                     /* from a fault, so it may take them by design */
    bool traces_reads;                      /* since the kernel does not count them */
    bool has_faulted;
    int located;    /* faults whose address was looked up at once */
    int suspicions; /* crashes that were reported as unsure */
    pid_t reported[MOST_CRASHES];
    size_t reported_count;
} crashes;

void crash_expect_stop(bool expected) { crashes.stop_is_expected = expected; }

/* Programs end their own helpers with SIGTERM, SIGKILL or SIGPIPE. Nobody means one of these. */
static bool is_fault(int number) {
    return number == SIGBUS || number == SIGSEGV || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGSYS || number == SIGTRAP;
}

static int64_t size_of_mapped_file(pid_t tid, const Mapping *mapping, const char *path) {
    struct stat file;
    return mapping_stat(tid, mapping, &file) || stat(path, &file) == 0 ? file.st_size : -1;
}

static bool is_full(const char *folder) {
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_blocks && !system.f_bavail;
}

/* The last fields of a "crash" event: the mapping and the offset, and then what tells the causes of
 * SIGBUS apart, which is the file's size and whether its file system is full. */
static Words locate(pid_t tid, uintptr_t address) {
    Mapping mapping;
    char path[PATH_MAX] = "";
    int64_t offset = -1;
    if (address && mapping_at(tid, address, &mapping)) {
        snprintf(path, sizeof path, "%.*s", (int)mapping.name.size, mapping.name.data);
        offset = mapping.offset + (address - mapping.start);
    }
    bool is_file = *path == '/';
    Buffer words = {0};
    put_text(&words, path);
    put_number(&words, offset);
    put_number(&words, is_file ? size_of_mapped_file(tid, &mapping, path) : -1);
    put_number(&words, is_file && is_full(dirname(path)));
    return (Words){words.data, words.size};
}

static bool is_blocked(pid_t tid, int number) { return signal_is_in_set(tid, "SigBlk:", number); }

/* A handler runs below a frame in which the kernel has saved the stack pointer and the program
 * counter of the fault. */
static bool is_below_frame(const Task *task, const Registers *registers) {
    enum { NEAR = 1 << 20 };
    static _Alignas(uint64_t) char words[256 << 10];
    const Signals *signals = &task->signals;
    const size_t word_size = registers->word_size;
    if (!word_size) return false;
    uintptr_t stack = registers->stack_pointer / word_size * word_size;
    uintptr_t at_fault = signals->stack_pointer;
    size_t size = sizeof words;
    if (stack < at_fault && at_fault - stack < size) size = at_fault - stack;
    /* Just above the fault, it has either jumped out, or it has an alternate stack there. */
    bool is_just_above = stack >= at_fault && stack - at_fault < NEAR;
    if (is_just_above && !is_blocked(task->tid, signals->fault.number)) return false;
    long count = read_memory(task->tid, stack, words, size) / word_size;
    for (long sp = 0, pc = registers_frame_pc(registers); sp < count && pc < count; sp++, pc++)
        if (pc >= 0 && word_at(words, sp, word_size) == at_fault &&
            word_at(words, pc, word_size) == signals->program_counter)
            return true;
    return false;
}

bool crash_note_stop(Task *task) {
    Signals *signals = &task->signals;
    if (signals->state != IN_HANDLER) return true;
    Registers registers = registers_read(task->tid);
    if (registers.was_killed) return false;
    bool is_below = is_below_frame(task, &registers);
    /* Its stack may have gone while we read it. */
    if (registers_read(task->tid).was_killed) return false;
    signals->is_below_frame = is_below;
    signals->last_stop = now();
    return true;
}

static bool is_in_handler(const Task *task) {
    return task->signals.state == IN_HANDLER && task->signals.is_below_frame;
}

/* Rises when the subject becomes ready, with each reply, and with each read by any thread of the
 * process, to which the work may have moved. */
static int64_t progress_of(const Task *task) {
    static Buffer text;
    int64_t progress = readiness_was_signalled() + replies_count();
    if (read_file(&text, "/proc/%d/io", task->process)) progress += sum_field(text.data, "syscr:");
    return progress;
}

/* That count needs CONFIG_TASK_IO_ACCOUNTING. A job that wants no calls gives no verdict. */
void crash_prepare(void) {
    static Buffer text;
    crashes.traces_reads = calls_wanted() && !read_file(&text, "/proc/self/io");
    if (crashes.traces_reads) calls_want(CALL_READS);
}

void crash_note_read(const Task *reader) {
    if (!crashes.traces_reads || !crashes.has_faulted) return;
    size_t count;
    const Task *tasks = tasks_list(&count);
    for (size_t i = 0; i < count; i++)
        if (tasks[i].process == reader->process && tasks[i].signals.state != GOING_ON)
            task_find(tasks[i].tid)->signals.has_process_read = true;
}

static bool has_not_gone_on(const Task *task) {
    const Signals *signals = &task->signals;
    return signals->state == DIVERTED && !signals->has_process_read &&
           signals->progress == progress_of(task);
}

void crash_note_signal(Task *task, int number) {
    Signals *signals = &task->signals;
    siginfo_t info;
    bool was_killed = ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_signo != number;
    if (was_killed) return;
    bool from_kernel = info.si_code > 0 && is_fault(info.si_signo);
    signals->last = (Signal){.number = info.si_signo, .code = info.si_code};
    registers_read_set(task->tid, NT_PRSTATUS, &signals->last.registers);
    if (from_kernel) signals->last.address = (uintptr_t)info.si_addr;
    if (!is_fault(info.si_signo)) return;
    if (info.si_signo == SIGBUS && from_kernel)
        exposure_note_bus_error(task->tid, signals->last.address);
    /* A handler that aborts, or raises its signal again, must not wipe out the fault that it is
     * handling. */
    if (is_in_handler(task) || (!from_kernel && has_not_gone_on(task))) return;
    crashes.has_recovered |= signals->state != GOING_ON;
    crashes.has_faulted = true;
    streams_drain();
    Registers registers = registers_decode(&signals->last.registers);
    *signals = (Signals){
        .last = signals->last,
        .fault = signals->last,
        .state = IN_HANDLER,
        .stack_pointer = registers.stack_pointer,
        .program_counter = registers.program_counter,
        .time = now(),
        .progress = progress_of(task),
    };
    output_log_totals(signals->fault.printed);
    /* At once, since its handler may unmap the file; but not without end, since some runtimes fault
     * by design. */
    if (from_kernel && crashes.located++ < MOST_LOCATED)
        signals->fault.place = locate(task->tid, signals->fault.address);
    crash_snapshot_take(task);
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
    crashes.has_recovered = true;
    int most_calls = signals->state == DIVERTED ? CALLS_BEFORE_PANIC_ENDS : CALLS_BEFORE_RETURN;
    bool takes_up_work = calls_classes_of(&task->call) & (CALL_OPENS | CALL_READS | CALL_RECEIVES);
    if (takes_up_work || ++signals->calls > most_calls) signals->state = GOING_ON;
}

void crash_note_return(Task *task, const Registers *after) {
    Signals *signals = &task->signals;
    if (signals->state == GOING_ON || signals->state == DIVERTED ||
        !is_sigreturn(task->call.number))
        return;
    if (after->program_counter == signals->program_counter)
        signals->state = GOING_ON;
    else if (!is_in_handler(task))
        signals->state = DIVERTED;
    signals->was_diverted = signals->state == DIVERTED;
    crashes.has_recovered |= signals->state != IN_HANDLER;
}

/* With no `task`, only the signal's number is known. */
static void put_crash(bool is_sure, pid_t process, pid_t root, const Task *task,
                      const Signal *signal, int handler_exit_code) {
    Words place = signal->place;
    if (!place.size) place = locate(task ? task->tid : 0, signal->address);
    if (task) crash_snapshot_send(task, signal);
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
    for (size_t i = 0; i < crashes.reported_count; i++)
        if (crashes.reported[i] == process) return;
    if (crashes.reported_count == MOST_CRASHES) return;
    crashes.reported[crashes.reported_count++] = process;
    put_crash(true, process, root, task, signal, handler_exit_code);
}

static bool is_crash(int status, bool is_root) {
    return WIFSIGNALED(status) &&
           (is_fault(WTERMSIG(status)) || (is_root && !crashes.stop_is_expected));
}

void crash_note_exit(Task *task, int status, pid_t root) {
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
        bool is_bad_end = status && !crashes.stop_is_expected;
        long call = task->call.number;
        bool ends_process = call == SYS_exit_group || (call == SYS_exit && tasks_count() == 1);
        bool is_stuck = signals->last_stop - signals->time > STUCK;
        if (!crashes.has_recovered || is_bad_end || (ends_process && WIFEXITED(status)) || is_stuck)
            report(task->process, root, task, &signals->fault, exit_code);
    } else if (has_not_gone_on(task) && exit_code > 0) {
        report(task->process, root, task, &signals->fault, exit_code);
    } else if (signals->was_diverted && exit_code > 0 && crashes.suspicions++ < MOST_CRASHES) {
        /* The host decides, by what it printed last. */
        put_crash(false, task->process, root, task, &signals->fault, exit_code);
    }
}

void crash_note_death(pid_t process, int status, pid_t root) {
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        if (crashes.stop_is_expected) return;
        if (process == root)
            crashes.root_was_killed = true;
        else
            crashes.child_was_killed = true;
    } else if (is_crash(status, process == root)) {
        report(process, root, NULL, &(Signal){.number = WTERMSIG(status)}, NOT_FROM_A_HANDLER);
    }
}

void crash_report_kills(void) {
    kernel_log_report();
    if (!crashes.root_was_killed && !crashes.child_was_killed) return;
    OomKill oom = kernel_log_oom_kill();
    if (oom == OOM_KILLED)
        event("oom");
    else if (crashes.root_was_killed)
        report(0, 0, NULL, &(Signal){.number = SIGKILL}, NOT_FROM_A_HANDLER);
    else if (oom == OOM_UNKNOWN)
        event("unexplained-kill");
}
