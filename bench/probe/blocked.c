#include "blocked.h"

#include <stdlib.h>
#include <string.h>

#include "architecture.h"
#include "procfs.h"
#include "sleeping_call.h"
#include "streams.h"

/* The calls in which a thread may sleep: for input, for any of several descriptors, and for
 * something else that has no timer. */
static const long readers[] = {SYS_read, SYS_readv, SYS_splice, SYS_recvfrom, SYS_recvmsg};
static const long pollers[] = {SYS_ppoll,        SYS_pselect6,       SYS_epoll_pwait,
                               SYS_epoll_pwait2, SYS_io_uring_enter, ARCH_POLL_CALLS};
static const long waiters[] = {
    SYS_wait4, SYS_waitid, SYS_accept, SYS_accept4, SYS_rt_sigsuspend,
#if defined(SYS_pause)
    SYS_pause,
#endif
};
#if defined(SYS_futex_time64)
static const long futexes[] = {SYS_futex, SYS_futex_time64};
static const long sigtimedwaits[] = {SYS_rt_sigtimedwait, SYS_rt_sigtimedwait_time64};
#else
static const long futexes[] = {SYS_futex};
static const long sigtimedwaits[] = {SYS_rt_sigtimedwait};
#endif
#define IS_AMONG(call, list) is_among((call).number, list, COUNT(list))

static bool is_among(long number, const long *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (list[i] == number) return true;
    return false;
}

char thread_state(const Task *task) {
    static Buffer text;
    if (task->leaving || !read_file(&text, "/proc/%d/task/%d/stat", task->process, task->tid))
        return ZOMBIE;
    const char *name_end = strrchr(text.data, ')');
    if (!name_end || name_end[2] == DEAD) return ZOMBIE;
    return name_end[2];
}

bool subject_is_running(void) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    for (size_t i = count; i--;)
        if (thread_state(&tasks[i]) != ZOMBIE) return true;
    return false;
}

bool subject_is_asleep(void) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    bool has_sleeper = false;
    for (size_t i = 0; i < count; i++) {
        char state = thread_state(&tasks[i]);
        if (state == SLEEPING)
            has_sleeper = true;
        else if (state != ZOMBIE)
            return false;
    }
    return has_sleeper;
}

static Awaited input_behind(const Task *task, unsigned long fd) {
    struct stat file;
    if (!descriptor_stat(task->tid, fd, &file)) return AWAITS_NO_INPUT;
    if (streams_is_stdin(&file)) return AWAITS_STDIN;
    return streams_may_be_channel(&file) ? AWAITS_CHANNEL : AWAITS_NO_INPUT;
}

static bool waits_without_a_timer(const Task *task) {
    enum { FUTEX_TIMEOUT = 3, SIGTIMEDWAIT_TIMEOUT = 2 }; /* among their arguments */
    Registers call = sleeping_call(task->tid);
    if (IS_AMONG(call, futexes)) return !call.arguments[FUTEX_TIMEOUT];
    if (IS_AMONG(call, sigtimedwaits)) return !call.arguments[SIGTIMEDWAIT_TIMEOUT];
    if (IS_AMONG(call, readers)) return input_behind(task, call.arguments[0]) != AWAITS_NO_INPUT;
    return IS_AMONG(call, waiters);
}

bool subject_is_idle(void) {
    if (!subject_is_asleep()) return false;
    size_t count;
    const Task *tasks = tasks_list(&count);
    for (size_t i = 0; i < count; i++)
        if (thread_state(&tasks[i]) != ZOMBIE && !waits_without_a_timer(&tasks[i])) return false;
    return subject_is_asleep();
}

static Awaited awaited_by(const Task *task) {
    if (thread_state(task) != SLEEPING) return AWAITS_NO_INPUT;
    Registers call = sleeping_call(task->tid);
    if (call.number < 0) return AWAITS_UNKNOWN;
    if (IS_AMONG(call, pollers)) return AWAITS_ANY;
    if (IS_AMONG(call, readers)) return input_behind(task, call.arguments[0]);
    return AWAITS_NO_INPUT;
}

Awaited subject_awaits(void) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    Awaited most_definite = AWAITS_NO_INPUT;
    for (size_t i = 0; i < count; i++) most_definite = larger(most_definite, awaited_by(&tasks[i]));
    return most_definite;
}

bool subject_is_listening(void) {
    if (!subject_is_asleep()) return false;
    Awaited awaited = subject_awaits();
    if (awaited == AWAITS_UNKNOWN && sleeping_call_await_answers()) awaited = subject_awaits();
    return awaited > AWAITS_UNKNOWN;
}

bool subject_awaits_disk(void) {
    /* If something besides us is at work, the clock is not racing. */
    if (machine_load().running > 1) return false;
    size_t count;
    const Task *tasks = tasks_list(&count);
    for (size_t i = 0; i < count; i++)
        if (thread_state(&tasks[i]) == IN_DISK_WAIT) return true;
    return false;
}

static bool read_stack_pointer(pid_t tid, uint64_t *pointer) {
    static Buffer text;
    if (!read_file(&text, "/proc/%d/syscall", tid)) return false;
    /* The line ends with the stack pointer and the program counter. */
    const char *blank = strrchr(text.data, ' ');
    if (blank) blank = memrchr(text.data, ' ', blank - text.data);
    if (blank) *pointer = strtoull(blank, NULL, 16);
    return blank != NULL;
}

size_t subject_stack_pointers(pid_t tid, uint64_t pointers[MOST_TASKS]) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    const Task *thread = task_find(tid);
    if (!thread) return 0;
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (tasks[i].space == thread->space && read_stack_pointer(tasks[i].tid, &pointers[known]))
            known++;
    return known;
}
