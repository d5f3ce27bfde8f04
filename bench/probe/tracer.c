#include "tracer.h"

#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"
#include "effects.h"
#include "events.h"
#include "exposure.h"
#include "holdings.h"
#include "launch.h"
#include "mappings.h"
#include "memory.h"
#include "streams.h"
#include "tasks.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80 };

static pid_t root;
static bool saw_exec, uses_ptrace, escaped;
static int spaces;
static int64_t stops, held, held_alone, ignored_signals;

bool tracer_saw_exec(void) { return saw_exec; }
bool tracer_was_escaped(void) { return escaped; }
int64_t tracer_held(void) { return held; }

void tracer_begin(pid_t process) {
    root = process;
    saw_exec = false;
}

/* Without seccomp filters, the only way to stop at some calls is to stop at all of them. */
static bool has_no_filter(void) {
    return saw_exec && calls_wanted() & ~CALL_TRACES && !launch_has_filter();
}

static void resume(const Task *task, int signal) {
    bool sees_calls = task->awaited || task->signals.state != GOING_ON || has_no_filter();
    ptrace(sees_calls ? PTRACE_SYSCALL : PTRACE_CONT, task->tid, 0, (long)signal);
}

/* False if the thread has been killed since it stopped, so that what was read from it may be of its
 * exit stop. */
static bool is_still_at(pid_t tid, int status) {
    siginfo_t info;
    return ptrace(PTRACE_GETSIGINFO, tid, 0, &info) == 0 && info.si_code == status >> 8;
}

static void on_birth(const Task *parent, pid_t tid, bool by_vfork) {
    Task *child = task_find(tid);
    if (!child && !(child = task_add(tid))) return;
    Registers call = registers_read(parent->tid);
    bool shares =
        by_vfork || child->process == parent->process || calls_share_memory(parent->tid, &call);
    child->space = shares ? parent->space : ++spaces;
    if (child->held) resume(child, 0);
    child->held = false;
}

static void release_if_orphan(Task *task) {
    static Buffer status;
    if (task->tid != task->process || !read_file(&status, "/proc/%d/status", task->tid)) return;
    if (sum_field(status.data, "PPid:") != getpid()) return;
    task->space = ++spaces;
    task->held = false;
    resume(task, 0);
}

void tracer_release_orphans(void) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    for (size_t i = 0; i < count; i++)
        if (tasks[i].held) release_if_orphan(task_find(tasks[i].tid));
}

static void on_wanted_call(Task *task) {
    unsigned sorts = calls_sorts(&task->call) & calls_wanted();
    if (sorts & CALL_ALLOCATES) memory_count_allocation();
    if (sorts & CALL_RELEASES || (sorts & CALL_DROPS && holdings_are_in_ram())) memory_sample();
    if (sorts & (CALL_RELEASES | CALL_DROPS)) exposure_note_room();
    if (sorts & CALL_RENAMES) holdings_note_rename();
    if (sorts & CALL_READS) exposure_note_read(task->tid, &task->call);
    if (sorts & CALL_MAPS) exposure_note_mapping(task->tid, &task->call);
    if (sorts & CALL_CHANGES) effects_note_call(&task->call);
    if (sorts & CALL_TRACES) uses_ptrace = true;
    if (sorts & CALL_TRACES && task->call.number == SYS_clone) escaped = true;
    if (!task->call.is_native) holdings_search_descriptors();
    /* Stopped again as a write returns, it cannot run past its ready line before we have read that.
     */
    task->awaited = sorts & (CALL_CREATES | CALL_OPENS | (streams_are_ready() ? 0 : CALL_PRINTS));
}

static void on_call_stop(Task *task) {
    Registers registers = registers_read(task->tid);
    if (registers.is_entering || !registers.is_native) {
        task->call = registers;
        crash_note_call(task);
        if (has_no_filter()) on_wanted_call(task);
        return;
    }
    if (task->awaited & CALL_PRINTS) streams_drain();
    unsigned succeeded = registers.result >= 0 ? task->awaited : 0;
    if (succeeded & CALL_CREATES) holdings_note_made(task->tid, &task->call, registers.result);
    if (succeeded & CALL_OPENS) effects_note_open(task->tid, &task->call, registers.result);
    task->awaited = 0;
    crash_note_return(task, &registers);
}

static bool ignores(pid_t tid, int number) {
    uint64_t bit = UINT64_C(1) << (number - 1);
    bool by_default = number == SIGCHLD || number == SIGURG || number == SIGWINCH;
    return by_default ? !(signal_set_of(tid, "SigCgt:") & bit)
                      : signal_set_of(tid, "SigIgn:") & bit;
}

/* The kernel drops a signal that would be ignored, but not for a traced thread, whose epoll_wait it
 * then interrupts. */
static void on_signal(Task *task, int number) {
    crash_note_signal(task, number);
    if (!ignores(task->tid, number)) return;
    ignored_signals++;
    registers_repeat_interrupted_call(task->tid);
}

/* Returns the signal to deliver as it goes on. */
static int handle_stop(Task *task, int status) {
    int kind = status >> 16, number = WSTOPSIG(status);
    pid_t tid = task->tid;
    unsigned long detail = 0;
    if (kind && kind != PTRACE_EVENT_SECCOMP) ptrace(PTRACE_GETEVENTMSG, tid, 0, &detail);
    switch (kind) {
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE:
        if (is_still_at(tid, status)) on_birth(task, detail, kind == PTRACE_EVENT_VFORK);
        break;
    case PTRACE_EVENT_EXEC:
        if ((pid_t)detail != tid)
            task_forget(detail); /* a thread that calls exec takes over its leader's id */
        task = task_find(tid);
        *task = (Task){.tid = tid, .process = tid, .space = ++spaces};
        if (!saw_exec) launch_report_start(); /* here, since its exit may come in this same batch */
        saw_exec = true;
        break;
    case PTRACE_EVENT_SECCOMP:
        task->call = registers_read(tid);
        if (saw_exec) on_wanted_call(task);
        break;
    case PTRACE_EVENT_EXIT:
        memory_sample();
        exposure_note_room();
        crash_note_exit(task, detail, root);
        task_leave(task);
        break;
    case PTRACE_EVENT_STOP:
        break;
    default:
        if (number != SYSCALL_STOP) {
            on_signal(task, number);
            return number;
        }
        on_call_stop(task);
    }
    return 0;
}

static bool has_one_core(void) {
    static cpu_set_t cores;
    if (!CPU_COUNT(&cores)) sched_getaffinity(0, sizeof cores, &cores);
    return CPU_COUNT(&cores) == 1;
}

void tracer_on_stop(pid_t tid, int status, bool killing) {
    int64_t start = now();
    int kind = status >> 16;
    Task *task = task_find(tid);
    if (!task && kind == PTRACE_EVENT_STOP && !killing && (task = task_add(tid))) {
        task->held = true;
        release_if_orphan(task);
        return;
    }
    if (task && !crash_note_stop(task)) return;
    if (!task || killing) {
        if (task && kind == PTRACE_EVENT_EXIT) crash_note_exit(task, SIGKILL, root);
        if (killing || kind != PTRACE_EVENT_EXIT) kill(tid, SIGKILL);
        ptrace(PTRACE_CONT, tid, 0, 0);
        return;
    }
    int signal = handle_stop(task, status);
    int64_t spent = now() - start; /* before it is let go, when it may take the core from us */
    stops++;
    held += spent;
    if (tasks_count() == 1 || has_one_core()) held_alone += spent;
    bool is_job_control = kind == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    if (is_job_control)
        ptrace(PTRACE_LISTEN, tid, 0, 0); /* it stays stopped, as it would untraced */
    else
        resume(task_find(tid), signal);
}

void tracer_report(void) {
    Buffer *words = event("tracing");
    put_number(words, stops);
    put_number(words, held);
    put_number(words, held_alone);
    put_number(words, ignored_signals);
    put_number(words, uses_ptrace);
    put_number(words, escaped);
}
