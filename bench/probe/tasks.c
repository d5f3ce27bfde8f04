#include "tasks.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "mappings.h"

static Task tasks[MOST_TASKS];
static size_t count;
static bool several, too_many;
static Counters departed;
static Buffer text;

bool tasks_are_too_many(void) { return too_many; }
bool tasks_were_ever_several(void) { return several; }
void tasks_discount(int64_t cpu) { departed.cpu -= cpu; }

Task *task_find(pid_t tid) {
    for (size_t i = 0; i < count; i++)
        if (tasks[i].tid == tid) return &tasks[i];
    return NULL;
}

Task *task_add(pid_t tid) {
    if (!read_file(&text, "/proc/%d/status", tid)) return NULL;
    if (count == MOST_TASKS) {
        too_many = true;
        kill(tid, SIGKILL);
        return NULL;
    }
    several |= count > 0;
    tasks[count] = (Task){.tid = tid, .process = sum_field(text.data, "Tgid:")};
    return &tasks[count++];
}

/* Leaves the counters as they were if the thread has gone or the kernel does not keep them. */
static void read_scheduling(pid_t tid, Counters *counted) {
    long long queued = 0, turns = 0;
    if (read_file(&text, "/proc/%d/schedstat", tid)) sscanf(text.data, "%*s %lld %lld", &queued, &turns);
    if (queued) counted->queued = queued;
    if (turns) counted->turns = turns;
}

int64_t task_queued(pid_t tid) {
    Counters counted = {0};
    read_scheduling(tid, &counted);
    return counted.queued;
}

static void refresh(Task *task) {
    Counters *counted = &task->counted;
    read_scheduling(task->tid, counted);
    if (task->tid != task->process) return;
    clockid_t clock;
    struct timespec used;
    if (!clock_getcpuclockid(task->tid, &clock) && !clock_gettime(clock, &used))
        counted->cpu = used.tv_sec * SECOND + used.tv_nsec;
    page_faults(task->tid, &counted->minor_faults, &counted->major_faults);
}

static void add_up(Counters *total, const Counters *more) {
    total->cpu += more->cpu;
    total->queued += more->queued;
    total->turns += more->turns;
    total->minor_faults += more->minor_faults;
    total->major_faults += more->major_faults;
}

void task_leave(Task *task) {
    task->leaving = true;
    refresh(task);
    Task *first = task_find(task->process);
    if (first && first != task) refresh(first);
}

void task_forget(pid_t tid) {
    Task *task = task_find(tid);
    if (!task) return;
    add_up(&departed, &task->counted);
    *task = tasks[--count];
}

Counters tasks_counters(void) {
    Counters total = departed;
    for (size_t i = 0; i < count; i++) {
        if (!tasks[i].leaving || count > 1) refresh(&tasks[i]);
        add_up(&total, &tasks[i].counted);
    }
    return total;
}

void tasks_kill(void) {
    for (size_t i = 0; i < count; i++) kill(tasks[i].tid, SIGKILL);
}

bool tasks_are_running(void) {
    for (size_t i = 0; i < count; i++)
        if (!tasks[i].leaving) return true;
    return false;
}

static char state_of(const Task *task) {
    bool is_read = read_file(&text, "/proc/%d/task/%d/stat", task->process, task->tid);
    const char *name_end = is_read ? strrchr(text.data, ')') : NULL;
    return name_end ? name_end[2] : '?';
}

bool tasks_are_asleep(void) {
    for (size_t i = 0; i < count; i++)
        if (!strchr("SZ", state_of(&tasks[i]))) return false;
    return tasks_are_running();
}

bool tasks_await_disk(void) {
    bool waiting = false;
    for (size_t i = 0; i < count; i++) {
        char state = state_of(&tasks[i]);
        if (state == 'R') return false;
        waiting |= state == 'D';
    }
    return waiting;
}

static bool waits_for_input(long call, unsigned long first_argument) {
    static const long pollers[] = {
        SYS_ppoll, SYS_pselect6, SYS_epoll_pwait,
#if defined(__arm__)
        SYS_poll, SYS__newselect, SYS_epoll_wait, SYS_ppoll_time64, SYS_pselect6_time64,
#elif defined(__x86_64__)
        SYS_poll, SYS_select, SYS_epoll_wait,
#endif
    };
    for (size_t i = 0; i < COUNT(pollers); i++)
        if (call == pollers[i]) return true;
    return (call == SYS_read || call == SYS_readv) && first_argument == STDIN_FILENO;
}

bool tasks_await_input(void) {
    for (size_t i = 0; i < count; i++) {
        long call;
        unsigned long first;
        if (read_file(&text, "/proc/%d/syscall", tasks[i].tid) && sscanf(text.data, "%ld %lx", &call, &first) == 2 &&
            waits_for_input(call, first))
            return tasks_are_asleep();
    }
    return false;
}

size_t tasks_address_spaces(pid_t tids[MOST_TASKS]) {
    static pid_t processes[MOST_TASKS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].held || tasks[i].borrowing || tasks[i].leaving) continue;
        size_t seen = 0;
        while (seen < found && processes[seen] != tasks[i].process) seen++;
        if (seen < found) continue;
        processes[found] = tasks[i].process;
        tids[found++] = tasks[i].tid;
    }
    return found;
}

size_t tasks_stack_pointers(pid_t tid, uint64_t pointers[MOST_TASKS]) {
    pid_t process = task_find(tid)->process;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].process != process || !read_file(&text, "/proc/%d/syscall", tasks[i].tid)) continue;
        /* The line ends with the stack pointer and the program counter. */
        char *space = strrchr(text.data, ' ');
        if (space && (space = memrchr(text.data, ' ', space - text.data))) pointers[found++] = strtoull(space, NULL, 16);
    }
    return found;
}
