#include "tracer.h"

#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi.h"
#include "calls.h"
#include "effects.h"
#include "events.h"
#include "exposure.h"
#include "fault_kill.h"
#include "held_files.h"
#include "launch.h"
#include "memory.h"
#include "procfs.h"
#include "readiness.h"
#include "streams.h"
#include "tasks.h"
#include "write_back.h"
#include "writes.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80 };

static struct {
    pid_t root;
    bool saw_exec; /* of the root; until then it runs the probe's code */
    bool uses_ptrace, escaped;
    bool met_foreign; /* a program of an ABI that cannot be followed */
    bool is_blind;    /* to something that such a program did, and that the job must see */
    int last_space;   /* the number given to the newest address space */
    int64_t stops;
    int64_t held;       /* the time that those took us */
    int64_t held_alone; /* the part of that in which no other thread could run */
    int64_t ignored_signals;
} tracer;

bool tracer_saw_exec(void) { return tracer.saw_exec; }
bool tracer_was_escaped(void) { return tracer.escaped || tracer.is_blind; }
int64_t tracer_held(void) { return tracer.held; }

void tracer_begin(pid_t process) {
    tracer.root = process;
    tracer.saw_exec = false;
}

/* Without seccomp filters, the only way to stop at some calls is to stop at all of them. */
static bool has_no_filter(void) {
    return tracer.saw_exec && calls_wanted() && !launch_has_filter();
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
    if (!child) child = task_add(tid);
    if (!child) return;
    Registers call = registers_read(parent->tid);
    bool shares =
        by_vfork || child->process == parent->process || calls_share_memory(parent->tid, &call);
    child->space = shares ? parent->space : ++tracer.last_space;
    if (child->held) resume(child, 0);
    child->held = false;
}

static void release_if_orphan(Task *task) {
    static Buffer status;
    if (task->tid != task->process || !read_file(&status, "/proc/%d/status", task->tid)) return;
    if (sum_field(status.data, "PPid:") != getpid()) return;
    task->space = ++tracer.last_space;
    task->held = false;
    resume(task, 0);
}

void tracer_release_orphans(void) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    for (size_t i = 0; i < count; i++)
        if (tasks[i].held) release_if_orphan(task_find(tasks[i].tid));
}

static void go_blind(void) {
    if (!tracer.is_blind) unable(abi_why_foreign());
    tracer.is_blind = true;
}

static void on_exec(pid_t tid) {
    if (abi_of(tid) != ABI_FOREIGN) return;
    tracer.met_foreign = true;
    if (calls_are_observed()) go_blind();
}

static void on_wanted_call(Task *task) {
    unsigned classes = calls_classes_of(&task->call) & calls_wanted();
    write_back_before_call(task->tid, &task->call);
    if (classes & CALL_ALLOCATES) memory_count_allocation();
    if (classes & CALL_RELEASES || (classes & CALL_DROPS && held_files_are_in_ram()))
        memory_sample();
    if (classes & (CALL_RELEASES | CALL_DROPS)) exposure_note_room();
    if (classes & CALL_RENAMES) held_files_note_rename();
    if (classes & CALL_READS) exposure_note_read(task->tid, &task->call);
    if (classes & CALL_READS) crash_note_read(task);
    if (classes & CALL_MAPS) exposure_note_mapping(task->tid, &task->call);
    if (classes & CALL_CHANGES) effects_note_call(&task->call);
    if (classes & CALL_TRACES) tracer.uses_ptrace = true;
    if (classes & CALL_TRACES && task->call.number == SYS_clone) tracer.escaped = true;
    task->awaited = classes & (CALL_CREATES | CALL_OPENS);
    if (classes & CALL_WRITES && writes_note_call(task->tid, &task->call))
        task->awaited |= CALL_WRITES;
    /* Stopped again as a write returns, it cannot run past its ready line before we read that. */
    if (!readiness_is_reached()) task->awaited |= classes & CALL_PRINTS;
}

static void on_call_stop(Task *task) {
    Registers registers = registers_read(task->tid);
    if (registers.is_entering || !registers.word_size) {
        task->call = registers;
        crash_note_call(task);
        if (has_no_filter()) on_wanted_call(task);
        return;
    }
    if (task->awaited & CALL_PRINTS) streams_drain();
    unsigned succeeded = registers.result >= 0 ? task->awaited : 0;
    if (succeeded & CALL_CREATES) held_files_note_made(task->tid, &task->call, registers.result);
    if (succeeded & CALL_CREATES) kill_note_open(task->tid, &task->call, registers.result);
    if (succeeded & CALL_OPENS) effects_note_open(task->tid, &task->call, registers.result);
    if (succeeded & CALL_WRITES) writes_note_result(task->tid, &task->call, registers.result);
    task->awaited = 0;
    crash_note_return(task, &registers);
}

static bool ignores(pid_t tid, int number) {
    bool by_default = number == SIGCHLD || number == SIGURG || number == SIGWINCH;
    if (by_default) return !signal_is_in_set(tid, "SigCgt:", number);
    return signal_is_in_set(tid, "SigIgn:", number);
}

/* The kernel drops a signal that would be ignored, but not for a traced thread, whose epoll_wait it
 * then interrupts. */
static void on_signal(Task *task, int number) {
    crash_note_signal(task, number);
    /* Its death would be seen, but not an exit from its handler. */
    if (tracer.met_foreign && task->signals.state == IN_HANDLER &&
        signal_is_in_set(task->tid, "SigCgt:", number) && abi_of(task->tid) == ABI_FOREIGN)
        go_blind();
    if (ignores(task->tid, number)) {
        tracer.ignored_signals++;
        registers_repeat_interrupted_call(task->tid, task->signals.has_run_handler);
    } else {
        task->signals.has_run_handler = true;
    }
}

/* 0 at a signal or a system call. */
static int ptrace_event_of(int status) { return status >> 16; }

/* Returns the signal to deliver as it goes on. */
static int handle_stop(Task *task, int status) {
    int kind = ptrace_event_of(status);
    int number = WSTOPSIG(status);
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
        /* A thread that calls exec takes over its leader's id. */
        if ((pid_t)detail != tid) task_forget(detail);
        task = task_find(tid);
        *task = (Task){.tid = tid, .process = tid, .space = ++tracer.last_space};
        /* Here, since its exit may come in this same batch. */
        if (!tracer.saw_exec) launch_report_start();
        tracer.saw_exec = true;
        on_exec(tid);
        break;
    case PTRACE_EVENT_SECCOMP:
        task->call = registers_read(tid);
        if (calls_stop_is_foreign(tid)) go_blind();
        if (tracer.saw_exec && !tracer.is_blind) on_wanted_call(task);
        break;
    case PTRACE_EVENT_EXIT:
        memory_sample();
        exposure_note_room();
        writes_note_exit(tid);
        crash_note_exit(task, detail, tracer.root);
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
    int kind = ptrace_event_of(status);
    Task *task = task_find(tid);
    if (!task && kind == PTRACE_EVENT_STOP && !killing) {
        /* A new thread or process, whose parent has not yet reported it. */
        task = task_add(tid);
        if (task) {
            task->held = true;
            release_if_orphan(task);
            return;
        }
    }
    if (task && !crash_note_stop(task)) return;
    if (!task || killing) {
        if (task && kind == PTRACE_EVENT_EXIT) crash_note_exit(task, SIGKILL, tracer.root);
        if (killing || kind != PTRACE_EVENT_EXIT) kill(tid, SIGKILL);
        ptrace(PTRACE_CONT, tid, 0, 0);
        return;
    }
    int signal = handle_stop(task, status);
    int64_t spent = now() - start; /* before it is let go, when it may take the core from us */
    tracer.stops++;
    tracer.held += spent;
    if (tasks_count() == 1 || has_one_core()) tracer.held_alone += spent;
    bool is_job_control = kind == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    if (is_job_control)
        ptrace(PTRACE_LISTEN, tid, 0, 0); /* it stays stopped, as it would untraced */
    else
        resume(task_find(tid), signal);
}

void tracer_report(void) {
    Buffer *words = event("tracing");
    put_number(words, tracer.stops);
    put_number(words, tracer.held);
    put_number(words, tracer.held_alone);
    put_number(words, tracer.ignored_signals);
    put_number(words, tracer.uses_ptrace);
    put_number(words, tracer.escaped);
}
