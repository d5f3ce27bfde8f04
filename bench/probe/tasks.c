#include "tasks.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "descendants.h"
#include "kernel_features.h"
#include "procfs.h"

static struct {
    size_t count;
    bool is_untraced;
    bool were_several, too_many; /* at any time so far */
    bool faults_are_known;
    Load load_at_start, load_at_update; /* untraced, these show whether threads were made */
    Counters departed;                  /* of the threads that have left the table */
    int64_t discount;
    int64_t most_cpu; /* the highest total that was given */
    Buffer text;      /* the file last read */
    Task tasks[MOST_TASKS];
} table;

bool tasks_are_traced(void) { return !table.is_untraced; }
size_t tasks_count(void) { return table.count; }
bool tasks_are_too_many(void) { return table.too_many; }
bool tasks_were_ever_several(void) { return table.were_several; }
void tasks_discount(int64_t cpu) { table.discount += cpu; }

void tasks_go_untraced(void) {
    table.is_untraced = true;
    table.load_at_start = machine_load();
}

Task *task_find(pid_t tid) {
    for (size_t i = 0; i < table.count; i++)
        if (table.tasks[i].tid == tid) return &table.tasks[i];
    return NULL;
}

static Task *append(pid_t tid, pid_t process) {
    if (table.count == MOST_TASKS) {
        table.too_many = true;
        kill(tid, SIGKILL);
        return NULL;
    }
    table.were_several |= table.count > 0;
    table.tasks[table.count] = (Task){.tid = tid, .process = process};
    return &table.tasks[table.count++];
}

Task *task_add(pid_t tid) {
    if (!read_file(&table.text, "/proc/%d/status", tid)) return NULL;
    return append(tid, sum_field(table.text.data, "Tgid:"));
}

static void add_up(Counters *total, const Counters *more) {
    total->own += more->own;
    total->ran += more->ran;
    total->queued += more->queued;
    total->turns += more->turns;
    total->minor_faults += more->minor_faults;
    total->major_faults += more->major_faults;
}

void task_forget(pid_t tid) {
    Task *task = task_find(tid);
    if (!task) return;
    add_up(&table.departed, &task->counted);
    *task = table.tasks[--table.count];
}

/* Brings the table of an untraced tree up to date. The tree is walked only if some thread has been
 * made since. */
static void update_if_untraced(void) {
    if (!table.is_untraced) return;
    for (size_t i = table.count; i--;)
        if (kill(table.tasks[i].tid, 0)) task_forget(table.tasks[i].tid);
    Load load = machine_load();
    if (load.newest && load.newest == table.load_at_update.newest) return;
    table.load_at_update = load;
    if (table.count == 1 && load.newest == table.tasks[0].tid) return;
    size_t count;
    const Descendant *threads = descendants_list(&count);
    for (size_t i = 0; i < count && !table.too_many; i++) {
        Task *task = task_find(threads[i].tid);
        if (!task) task = append(threads[i].tid, threads[i].process);
        if (task) task->space = task->process;
    }
}

const Task *tasks_list(size_t *listed) {
    update_if_untraced();
    *listed = table.count;
    return table.tasks;
}

void tasks_check_limit(void) {
    if (table.is_untraced && machine_load().tasks - table.load_at_start.tasks > MOST_TASKS)
        update_if_untraced();
}

/* What a kernel with no schedstats still counts. */
static void read_switches(pid_t tid, Counters *counted) {
    if (!read_file(&table.text, "/proc/%d/status", tid)) return;
    int64_t slept = sum_field(table.text.data, "voluntary_ctxt_switches:");
    int64_t preempted = sum_field(table.text.data, "nonvoluntary_ctxt_switches:");
    if (slept >= 0 && preempted >= 0) counted->turns = 1 + slept + preempted;
    counted->ran = larger(counted->ran, thread_cpu(tid));
}

/* Leaves the counters as they were if the thread has gone. */
static void read_scheduling(pid_t tid, Counters *counted) {
    long long ran = 0, queued = 0, turns = 0;
    if (read_file(&table.text, "/proc/%d/schedstat", tid))
        sscanf(table.text.data, "%lld %lld %lld", &ran, &queued, &turns);
    if (ran) counted->ran = ran;
    if (queued) counted->queued = queued;
    if (turns) counted->turns = turns;
}

int64_t task_queued(pid_t tid) {
    Counters counted = {0};
    if (kernel_has_schedstats()) read_scheduling(tid, &counted);
    return counted.queued;
}

static void refresh(Task *task) {
    Counters *counted = &task->counted;
    if (kernel_has_schedstats())
        read_scheduling(task->tid, counted);
    else
        read_switches(task->tid, counted);
    ProcessCounts process;
    if (task->tid != task->process || !process_counts(task->tid, &process)) return;
    table.faults_are_known = true;
    table.were_several |= process.has_reaped;
    counted->minor_faults = process.minor_faults;
    counted->major_faults = process.major_faults;
    clockid_t clock;
    struct timespec used;
    bool has_clock = !clock_getcpuclockid(task->tid, &clock) && !clock_gettime(clock, &used);
    counted->own = has_clock ? nanoseconds(used) : larger(counted->own, process.cpu);
    counted->cpu = counted->own + process.reaped_cpu;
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
    return (user.tv_sec + system.tv_sec) * SECOND + (user.tv_usec + system.tv_usec) * MICROSECOND;
}

Counters tasks_counters(void) {
    update_if_untraced();
    Counters total = table.departed;
    total.cpu = cpu_of_the_reaped() - table.discount;
    total.ran -= table.discount;
    for (size_t i = 0; i < table.count; i++) {
        if (!table.tasks[i].leaving || table.count > 1) refresh(&table.tasks[i]);
        add_up(&total, &table.tasks[i].counted);
        total.cpu += table.tasks[i].counted.cpu;
    }
    /* The time of a child that nobody waits for is lost, and a total must not fall. */
    table.most_cpu = larger(table.most_cpu, total.cpu);
    total.cpu = table.most_cpu;
    if (!table.faults_are_known) total.minor_faults = total.major_faults = -1;
    return total;
}

static size_t one_of_each(pid_t tids[MOST_TASKS], bool by_space) {
    static int groups[MOST_TASKS];
    size_t count = 0;
    update_if_untraced();
    for (size_t i = 0; i < table.count; i++) {
        const Task *task = &table.tasks[i];
        if (task->held || !task->space || task->leaving) continue;
        int group = by_space ? task->space : task->process;
        size_t seen = 0;
        while (seen < count && groups[seen] != group) seen++;
        if (seen < count) continue;
        groups[count] = group;
        tids[count++] = task->tid;
    }
    return count;
}

size_t tasks_address_spaces(pid_t tids[MOST_TASKS]) { return one_of_each(tids, true); }
size_t tasks_processes(pid_t tids[MOST_TASKS]) { return one_of_each(tids, false); }
