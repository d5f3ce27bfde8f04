#include "blocked.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "census.h"
#include "mappings.h"
#include "streams.h"

static const long readers[] = {SYS_read, SYS_readv, SYS_splice, SYS_recvfrom, SYS_recvmsg};
static const long pollers[] = {
    SYS_ppoll, SYS_pselect6,   SYS_epoll_pwait, SYS_epoll_pwait2, SYS_io_uring_enter,
#if defined(__arm__)
    SYS_poll,  SYS__newselect, SYS_epoll_wait,  SYS_ppoll_time64, SYS_pselect6_time64,
#elif defined(__x86_64__)
    SYS_poll,  SYS_select,   SYS_epoll_wait,
#endif
};
static const long waiters[] = {
    SYS_wait4, SYS_waitid, SYS_accept, SYS_accept4, SYS_rt_sigsuspend,
#if defined(SYS_pause)
    SYS_pause,
#endif
};
#define IS_AMONG(call, list) is_among((call).number, list, COUNT(list))

static Buffer text;

static bool is_among(long number, const long *list, size_t count) {
    while (count && list[count - 1] != number) count--;
    return count;
}

/* A thread that has ended is 'Z'. */
static char state_of(const Task *task) {
    bool is_read =
        !task->leaving && read_file(&text, "/proc/%d/task/%d/stat", task->process, task->tid);
    const char *name_end = is_read ? strrchr(text.data, ')') : NULL;
    return name_end && name_end[2] != 'X' ? name_end[2] : 'Z';
}

/* Its number is -1 if the kernel does not say. */
static Registers call_of(const Task *task) {
    Registers call = {0};
    unsigned long *first = call.arguments;
    read_file(&text, "/proc/%d/syscall", task->tid);
    if (sscanf(text.data, "%ld %lx %lx %lx %lx", &call.number, first, first + 1, first + 2,
               first + 3) != 5)
        call.number = -1;
#if defined(__arm__)
    if (!call.number) call.number = -1;
#endif
    return call;
}

bool subject_is_running(void) {
    size_t count;
    const Task *tasks = tasks_list(&count);
    while (count && state_of(&tasks[count - 1]) == 'Z') count--;
    return count;
}

bool subject_is_asleep(void) {
    size_t count;
    bool sleeps = false;
    for (const Task *task = tasks_list(&count); count--; task++) {
        char state = state_of(task);
        if (state != 'S' && state != 'Z') return false;
        sleeps |= state == 'S';
    }
    return sleeps;
}

static bool is_input(const Task *task, unsigned long fd, Awaited *which) {
    struct stat file;
    if (!descriptor_stat(task->tid, fd, &file)) return false;
    *which = streams_is_stdin(&file) ? AWAITS_STDIN : AWAITS_CHANNEL;
    return *which == AWAITS_STDIN || streams_may_be_channel(&file);
}

static bool waits_without_a_timer(const Task *task) {
    Registers call = call_of(task);
    Awaited input;
    if (call.number == SYS_futex) return !call.arguments[3];
    if (call.number == SYS_rt_sigtimedwait) return !call.arguments[2];
    return IS_AMONG(call, readers) ? is_input(task, call.arguments[0], &input)
                                   : IS_AMONG(call, waiters);
}

bool subject_is_idle(void) {
    size_t count;
    if (!subject_is_asleep()) return false;
    for (const Task *task = tasks_list(&count); count--; task++)
        if (state_of(task) != 'Z' && !waits_without_a_timer(task)) return false;
    return subject_is_asleep();
}

Awaited subject_awaits(void) {
    size_t count;
    Awaited found = AWAITS_NO_INPUT;
    for (const Task *task = tasks_list(&count); count--; task++) {
        if (state_of(task) != 'S') continue;
        Registers call = call_of(task);
        Awaited own = AWAITS_NO_INPUT;
        if (call.number < 0)
            own = AWAITS_UNKNOWN;
        else if (IS_AMONG(call, pollers))
            own = AWAITS_ANY;
        else if (!IS_AMONG(call, readers) || !is_input(task, call.arguments[0], &own))
            continue;
        if (own > found) found = own;
    }
    return found;
}

bool subject_is_listening(void) { return subject_is_asleep() && subject_awaits() > AWAITS_UNKNOWN; }

bool subject_awaits_disk(void) {
    size_t count;
    bool waiting = false;
    if (census_load().running > 1)
        return false; /* something besides us is at work, so the clock is not racing */
    for (const Task *task = tasks_list(&count); count-- && !waiting; task++)
        waiting = state_of(task) == 'D';
    return waiting;
}

size_t subject_stack_pointers(pid_t tid, uint64_t pointers[MOST_TASKS]) {
    size_t count, found = 0;
    const Task *task = tasks_list(&count), *first = task_find(tid);
    for (; first && count--; task++) {
        if (task->space != first->space || !read_file(&text, "/proc/%d/syscall", task->tid))
            continue;
        /* The line ends with the stack pointer and the program counter. */
        char *space = strrchr(text.data, ' ');
        if (space && (space = memrchr(text.data, ' ', space - text.data)))
            pointers[found++] = strtoull(space, NULL, 16);
    }
    return found;
}
