#include "tasks.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "census.h"
#include "mappings.h"

static Task tasks[MOST_TASKS];
static size_t count;
static bool untraced, several, too_many, faults_are_known;
static Load surveyed, at_start;
static Counters departed;
static int64_t discount;
static Buffer text;

bool tasks_are_traced(void) { return !untraced; }
size_t tasks_count(void) { return count; }
bool tasks_are_too_many(void) { return too_many; }
bool tasks_were_ever_several(void) { return several; }
void tasks_discount(int64_t cpu) { discount += cpu; }

void tasks_go_untraced(void) {
    untraced = true;
    at_start = census_load();
}

Task *task_find(pid_t tid) {
    for (size_t i = 0; i < count; i++)
        if (tasks[i].tid == tid) return &tasks[i];
    return NULL;
}

static Task *append(pid_t tid, pid_t process) {
    if (count == MOST_TASKS) {
        too_many = true;
        kill(tid, SIGKILL);
        return NULL;
    }
    several |= count > 0;
    tasks[count] = (Task){.tid = tid, .process = process};
    return &tasks[count++];
}

Task *task_add(pid_t tid) {
    return read_file(&text, "/proc/%d/status", tid) ? append(tid, sum_field(text.data, "Tgid:"))
                                                    : NULL;
}

static void add_up(Counters *total, const Counters *more) {
    total->ran += more->ran;
    total->queued += more->queued;
    total->turns += more->turns;
    total->minor_faults += more->minor_faults;
    total->major_faults += more->major_faults;
}

void task_forget(pid_t tid) {
    Task *task = task_find(tid);
    if (!task) return;
    add_up(&departed, &task->counted);
    *task = tasks[--count];
}

static void survey(void) {
    if (!untraced) return;
    for (size_t i = count; i--;)
        if (kill(tasks[i].tid, 0)) task_forget(tasks[i].tid);
    Load load = census_load();
    if (load.newest && load.newest == surveyed.newest) return;
    surveyed = load;
    if (count == 1 && load.newest == tasks[0].tid) return;
    size_t found;
    const Member *members = census(&found);
    for (size_t i = 0; i < found && !too_many; i++) {
        Task *task = task_find(members[i].tid);
        if (task || (task = append(members[i].tid, members[i].process)))
            task->space = task->process;
    }
}

const Task *tasks_list(size_t *listed) {
    survey();
    *listed = count;
    return tasks;
}

void tasks_look_for_swarm(void) {
    if (untraced && census_load().tasks - at_start.tasks > MOST_TASKS) survey();
}

/* Leaves the counters as they were if the thread has gone or the kernel does not keep them. */
static void read_scheduling(pid_t tid, Counters *counted) {
    long long ran = 0, queued = 0, turns = 0;
    if (read_file(&text, "/proc/%d/schedstat", tid))
        sscanf(text.data, "%lld %lld %lld", &ran, &queued, &turns);
    if (ran) counted->ran = ran;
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
    ProcessCounts process;
    if (task->tid != task->process || !process_counts(task->tid, &process)) return;
    faults_are_known = true;
    several |= process.has_reaped;
    counted->minor_faults = process.minor_faults;
    counted->major_faults = process.major_faults;
    clockid_t clock;
    struct timespec used;
    if (!clock_getcpuclockid(task->tid, &clock) && !clock_gettime(clock, &used))
        counted->cpu = used.tv_sec * SECOND + used.tv_nsec + process.reaped_cpu;
}

void task_leave(Task *task) {
    task->leaving = true;
    refresh(task);
    Task *first = task_find(task->process);
    if (first && first != task) refresh(first);
}

/* A process that has ended hands its CPU time to whoever waits for it, and in the end to us. */
static int64_t cpu_of_the_reaped(void) {
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    struct timeval user = usage.ru_utime, system = usage.ru_stime;
    return (user.tv_sec + system.tv_sec) * SECOND + (user.tv_usec + system.tv_usec) * 1000;
}

Counters tasks_counters(void) {
    static int64_t
        most_cpu; /* the time of a child that nobody waits for is lost, and a total must not fall */
    survey();
    Counters total = departed;
    total.cpu = cpu_of_the_reaped() - discount;
    total.ran -= discount;
    for (size_t i = 0; i < count; i++) {
        if (!tasks[i].leaving || count > 1) refresh(&tasks[i]);
        add_up(&total, &tasks[i].counted);
        total.cpu += tasks[i].counted.cpu;
    }
    total.cpu = most_cpu = total.cpu > most_cpu ? total.cpu : most_cpu;
    if (!faults_are_known) total.minor_faults = total.major_faults = -1;
    return total;
}

static size_t one_of_each(pid_t tids[MOST_TASKS], bool by_space) {
    static int groups[MOST_TASKS];
    size_t found = 0;
    survey();
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].held || !tasks[i].space || tasks[i].leaving) continue;
        int group = by_space ? tasks[i].space : tasks[i].process;
        size_t seen = 0;
        while (seen < found && groups[seen] != group) seen++;
        if (seen < found) continue;
        groups[found] = group;
        tids[found++] = tasks[i].tid;
    }
    return found;
}

size_t tasks_address_spaces(pid_t tids[MOST_TASKS]) { return one_of_each(tids, true); }
size_t tasks_processes(pid_t tids[MOST_TASKS]) { return one_of_each(tids, false); }
