#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "calls.h"
#include "cpu_group.h"
#include "crash.h"
#include "events.h"
#include "memory_cap.h"
#include "tasks.h"

enum { EXEC_TIMEOUT_MS = 30000, EXIT_NO_EXEC = 127, STANDARD_SIGNALS = 32 };

/* In shared memory. The child writes it just before it calls exec. */
static struct {
    int64_t time;
    int64_t cpu, cpu_in_group; /* that it has used so far */
    int error;                 /* of exec */
    bool has_filter;
    bool capped; /* it is in the memory cgroup */
} *shared;

int64_t launch_time(void) { return shared->time; }
bool launch_has_started(void) { return shared->time && !shared->error; }
bool launch_has_filter(void) { return shared->has_filter; }

static int64_t own_cpu(void) {
    struct timespec used = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return nanoseconds(used);
}

static char **make_argv(Words arguments) {
    size_t count = 0;
    for (Words rest = arguments; rest.size; take_word(&rest)) count++;
    char **argv = calloc(count + 1, sizeof *argv);
    for (size_t i = 0; i < count; i++) argv[i] = (char *)take_text(&arguments);
    return argv;
}

/* NAME+=VALUE puts the value at the front of a search path, whatever else is given for it. */
static void put_first(const char *assignment) {
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment || equals[-1] != '+') return;
    char *joined, *name = strndup(assignment, equals - assignment);
    unsetenv(name);
    name[strlen(name) - 1] = 0;
    const char *rest = getenv(name);
    if (!rest || !*rest)
        setenv(name, equals + 1, 1);
    else if (asprintf(&joined, "%s:%s", equals + 1, rest) > 0)
        setenv(name, joined, 1);
}

/* PATH alone is inherited, so that scripts find their interpreter and tools. */
static void set_environment(Words assignments) {
    const char *inherited = getenv("PATH");
    char *path = strdup(inherited ? inherited : "/usr/sbin:/usr/bin:/sbin:/bin");
    char *home = getcwd(NULL, 0);
    clearenv();
    setenv("PATH", path, 1);
    if (home) setenv("HOME", home, 1);
    for (Words rest = assignments; rest.size;) putenv((char *)take_text(&rest));
    while (assignments.size) put_first(take_text(&assignments));
}

static void become_subject(Words arguments, Words environment, const int streams[3]) {
    char **argv = make_argv(arguments);
    set_environment(environment);
    setsid();
    for (int fd = 0; fd < 3; fd++) dup2(streams[fd], fd);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < STANDARD_SIGNALS; number++) signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* If it exhausts the board, it goes before anything else. */
    write_file("/proc/self/oom_score_adj", "1000");
    shared->capped = memory_cap_enter();
    cpu_group_enter();
    int64_t before_group = own_cpu();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    shared->has_filter = tasks_are_traced() && calls_wanted() && calls_filter();
    shared->cpu = own_cpu();
    shared->cpu_in_group = shared->cpu - before_group;
    shared->time = stamp();
    execvp(argv[0], argv);
    shared->error = errno;
    _exit(EXIT_NO_EXEC);
}

/* The gate is a pipe, on which a traced child waits until we have attached to it. */
static Error attach(pid_t process, int gate) {
    long options = PTRACE_O_EXITKILL | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                   PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD;
    if (ptrace(PTRACE_SEIZE, process, 0, options) == 0 && write_all(gate, "", 1)) return NULL;
    return system_failure("the probe needs ptrace, which this system refuses");
}

/* The gate's other end closes at exec. */
static Error await_exec(int gate) {
    if (poll_one(gate, 0, EXEC_TIMEOUT_MS)) return NULL;
    return failure("the program did not start within 30 s");
}

Error launch(Words argv, Words environment, const int streams[3], pid_t *process) {
    int gate[2];
    if (!shared)
        shared =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return system_failure("cannot start the subject");
    memset(shared, 0, sizeof *shared);
    if (tasks_are_traced()) crash_prepare();
    if (pipe2(gate, O_CLOEXEC)) return system_failure("cannot start the subject");
    *process = fork();
    if (*process < 0) return system_failure("cannot start the subject");
    if (!*process) {
        close(gate[1]);
        if (!tasks_are_traced() || read(gate[0], &(char){0}, 1) == 1)
            become_subject(argv, environment, streams);
        _exit(EXIT_NO_EXEC);
    }
    close(gate[0]);
    Error error = tasks_are_traced() ? attach(*process, gate[1]) : await_exec(gate[1]);
    close(gate[1]);
    if (error) kill(*process, SIGKILL);
    return error;
}

void launch_report_start(void) {
    if (shared->capped) event("armed");
    put_number(event("start"), shared->time);
    tasks_discount(shared->cpu);
    cpu_group_discount(shared->cpu_in_group);
}

Error launch_report_failure(void) {
    errno = shared->error;
    if (shared->capped && (!errno || errno == ENOMEM)) {
        event("armed");
        event("oom"); /* the cap is too small even for exec */
        return STOP;
    }
    if (errno) return system_failure("cannot execute the program");
    return failure("the program did not start");
}
