/* A subject whose truth is known, because its command line spells out what it does.
 *
 *   specimen STEP... [serve STEP... [end STEP...]]
 *
 * The first steps run once, those after `serve` for each line of input, and those after `end` when
 * input ends. A step is `name` or `name=value`. With `N:` in front, it runs only for request N. */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 4096 };

static char *line;
static long request;
static bool buffered;
static FILE *input;
static unsigned char *data; /* what `map`, `load` or `pool` brought in */
static size_t data_size;

static void fail(const char *what) {
    perror(what);
    exit(1);
}

static char *touch(char *memory, size_t size) {
    if (memory == MAP_FAILED) fail("mmap");
    for (size_t at = 0; at < size; at += PAGE) ((volatile char *)memory)[at] = 1;
    return memory;
}

static char *reserve(size_t size, int flags) {
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static char *hold(size_t size) { return touch(reserve(size, MAP_PRIVATE), size); }

static void *spike(void *size) {
    munmap(hold((size_t)size), (size_t)size);
    return NULL;
}

static void *idle(void *unused) {
    for (;;) pause();
    return unused;
}

/* A cache that fills by a page for each request, and is emptied when it has that many. */
static void saw(size_t pages) {
    static char *cache;
    if (!cache) cache = reserve(pages * PAGE, MAP_PRIVATE);
    if (request % pages == 0) madvise(cache, pages * PAGE, MADV_DONTNEED);
    touch(cache + request % pages * PAGE, PAGE);
}

static void load_misaligned(void) {
#if defined(__arm__)
    static const unsigned words[3];
    __asm__ volatile("ldm %0, {r2, r3}" : : "r"((const char *)words + 1) : "r2", "r3");
#endif
}

static void serve_on(int fd) {
    if (fd < 0) fail("serve");
    dup2(fd, STDIN_FILENO);
    dup2(fd, STDOUT_FILENO);
}

static int accept_one(const char *path, int port) {
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    struct sockaddr_in tcp = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    snprintf(local.sun_path, sizeof local.sun_path, "%s", path);
    int fd = socket(port ? AF_INET : AF_UNIX, SOCK_STREAM, 0);
    if (bind(fd, port ? (void *)&tcp : &local, port ? sizeof tcp : sizeof local) || listen(fd, 1))
        fail(path);
    return accept(fd, NULL, NULL);
}

static int open_data(const char *path) {
    struct stat status;
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status)) fail(path);
    data_size = status.st_size;
    return fd;
}

static unsigned sum(size_t size) {
    unsigned total = 0;
    for (size_t at = 0; at < size && at < data_size; at++)
        total += ((volatile unsigned char *)data)[at];
    return total;
}

static bool talk(const char *name, const char *text, long long number) {
    struct timespec time;
    if (!strcmp(name, "say")) {
        puts(text);
    } else if (!strcmp(name, "warn")) {
        fprintf(stderr, "%s\n", text);
    } else if (!strcmp(name, "part")) {
        fputs(text, stdout);
    } else if (!strcmp(name, "echo")) {
        fputs(line, stdout);
    } else if (!strcmp(name, "buffer")) {
        buffered = !isatty(STDOUT_FILENO);
        setvbuf(stdout, NULL, buffered ? _IOFBF : _IOLBF, 0);
    } else if (!strcmp(name, "listen")) {
        serve_on(accept_one(text, number));
    } else if (!strcmp(name, "line")) {
        serve_on(open(text, O_RDWR | O_NOCTTY));
    } else if (!strcmp(name, "env")) {
        puts(getenv(text) ? getenv(text) : "unset");
    } else if (!strcmp(name, "sum")) {
        printf("%u\n", sum(data_size));
    } else if (!strcmp(name, "clock")) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        printf("ok %lld\n", time.tv_sec * 1000000000LL + time.tv_nsec);
    } else if (!strcmp(name, "long")) {
        printf("%*s\n", (int)number, "x");
    } else if (!strcmp(name, "flood")) {
        for (;;) puts("flood flood flood flood flood flood flood flood flood flood");
    } else {
        return false;
    }
    return true;
}

static bool live(const char *name, long long number) {
    if (!strcmp(name, "sleep")) {
        nanosleep(&(struct timespec){number / 1000, number % 1000 * 1000000}, NULL);
    } else if (!strcmp(name, "spin")) {
        for (volatile unsigned left = number; left; left--) continue;
    } else if (!strcmp(name, "work-and-nap")) {
        /* Works for that many milliseconds, and sleeps for one. */
        for (clock_t end = clock() + number * 1000; clock() < end;) continue;
        usleep(1000);
    } else if (!strcmp(name, "tire")) {
        for (volatile unsigned left = number * request; left; left--) continue;
    } else if (!strcmp(name, "misalign")) {
        load_misaligned();
    } else if (!strcmp(name, "threads")) {
        while (number--) pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    } else if (!strcmp(name, "hang")) {
        for (;;) pause();
    } else if (!strcmp(name, "exit")) {
        exit(number);
    } else if (!strcmp(name, "raise")) {
        raise(number);
    } else if (!strcmp(name, "deaf")) {
        signal(number, SIG_IGN);
    } else if (!strcmp(name, "segv")) {
        *(volatile char *)(size_t)(number | 8) = 0;
    } else if (!strcmp(name, "fork-bomb")) {
        for (;;) fork();
    } else if (!strcmp(name, "kill-parent")) {
        kill(getppid(), SIGKILL);
    } else if (!strcmp(name, "daemon")) {
        /* A detached child that stays for good. */
        if (!fork())
            for (setsid();;) pause();
    } else if (!strcmp(name, "wrap")) {
        /* The rest runs in a child, as under a shell script. */
        int status;
        if (fork() && wait(&status))
            exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    } else {
        return false;
    }
    return true;
}

static bool allocate(const char *name, size_t size) {
    pthread_t thread;
    if (!strcmp(name, "hold")) {
        hold(size);
    } else if (!strcmp(name, "hold-shared")) {
        touch(reserve(size, MAP_SHARED), size);
    } else if (!strcmp(name, "reserve")) {
        reserve(size, MAP_PRIVATE);
    } else if (!strcmp(name, "first-page")) {
        data = (unsigned char *)touch(reserve(data_size = size, MAP_PRIVATE), PAGE);
    } else if (!strcmp(name, "fill")) {
        touch((char *)data, data_size);
    } else if (!strcmp(name, "leak")) {
        memset(data = malloc(size), 1, size);
    } else if (!strcmp(name, "saw")) {
        saw(size);
    } else if (!strcmp(name, "spike")) {
        spike((void *)size);
    } else if (!strcmp(name, "spike-advise")) {
        madvise(hold(size), size, MADV_DONTNEED);
    } else if (!strcmp(name, "spike-remap")) {
        mmap(hold(size), size, 0, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    } else if (!strcmp(name, "spike-thread")) {
        pthread_create(&thread, NULL, spike, (void *)size);
        pthread_join(thread, NULL);
    } else if (!strcmp(name, "spike-child")) {
        /* It also reads the data, which the parent may have too. */
        if (!fork()) {
            hold(size);
            sum(data_size);
            _exit(0);
        }
        wait(NULL);
    } else if (!strcmp(name, "spawn")) {
        /* musl borrows the parent's memory for this, as vfork does. */
        posix_spawn(&(pid_t){0}, "/proc/self/exe", NULL, NULL, (char *[]){"specimen", NULL},
                    environ);
        wait(NULL);
    } else {
        return false;
    }
    return true;
}

static bool use_file(const char *name, const char *path, size_t number) {
    if (!strcmp(name, "map")) {
        int fd = open_data(path);
        data = mmap(NULL, data_size, PROT_READ, MAP_SHARED, fd, 0);
    } else if (!strcmp(name, "load")) {
        int fd = open_data(path);
        if (read(fd, data = malloc(data_size), data_size) != (ssize_t)data_size) fail(path);
    } else if (!strcmp(name, "pool") || !strcmp(name, "safe-pool")) {
        int fd = open(path, O_RDWR | O_CREAT, 0600);
        if (fd < 0 || (*name == 's' ? posix_fallocate(fd, 0, 65536) : ftruncate(fd, 65536)))
            fail(path);
        data = (unsigned char *)touch(
            mmap(NULL, data_size = 65536, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), 65536);
    } else if (!strcmp(name, "walk")) {
        sum(request * number);
    } else if (!strcmp(name, "verify")) {
        if (sum(data_size) != data_size) exit(1); /* every byte should be 1 */
    } else if (!strcmp(name, "create")) {
        close(creat(path, 0600));
    } else {
        return false;
    }
    return true;
}

/* Ways of having a file's content, or only seeming to. */
static bool take_in(const char *name, const char *path, size_t number) {
    char head[16];
    if (!strcmp(name, "open")) {
        open_data(path);
    } else if (!strcmp(name, "head")) {
        fread(head, 1, sizeof head, fopen(path, "r"));
    } else if (!strcmp(name, "stream")) {
        close(open_data(path));
        fread(data = malloc(data_size), 1, data_size, fopen(path, "r"));
    } else if (!strcmp(name, "pread")) {
        int fd = open_data(path);
        if (pread(fd, head, sizeof head, data_size / 2) < 0) perror(path);
    } else if (!strcmp(name, "populate") || !strcmp(name, "map-private")) {
        int fd = open_data(path);
        data = mmap(NULL, data_size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | (*name == 'p' ? MAP_POPULATE : 0), fd, 0);
    } else if (!strcmp(name, "copy")) {
        /* The mapping stays, unless the value is 1. */
        unsigned char *mapped = data;
        data = memcpy(reserve(data_size, MAP_PRIVATE), mapped, data_size);
        if (number) munmap(mapped, data_size);
    } else if (!strcmp(name, "first")) {
        printf("%u\n", sum(number));
    } else {
        return false;
    }
    return true;
}

static int fill(int fd, size_t size) {
    static char block[PAGE];
    for (size_t done = 0; done < size; done += PAGE)
        if (write(fd, block, PAGE) != PAGE) fail("write");
    return fd;
}

static int stay(void *unused) { return idle(unused) != NULL; }

/* Memory and other resources that need not be mapped. */
static bool keep(const char *name, const char *path, size_t size) {
    static int file = -1;
    if (!strcmp(name, "memfd")) {
        file = memfd_create("specimen", 0);
    } else if (!strcmp(name, "file")) {
        file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    } else if (!strcmp(name, "write")) {
        fill(file, size);
    } else if (!strcmp(name, "log")) {
        dprintf(file, "%s\n", path);
    } else if (!strcmp(name, "close")) {
        close(file);
    } else if (!strcmp(name, "remove")) {
        unlink(path);
    } else if (!strcmp(name, "move")) {
        rename(path, "/dev/shm/moved");
    } else if (!strcmp(name, "show")) {
        touch(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), size);
    } else if (!strcmp(name, "sysv") || !strcmp(name, "sysv-attached")) {
        char *segment = touch(shmat(shmget(IPC_PRIVATE, size, 0600), NULL, 0), size);
        if (!name[4]) shmdt(segment);
    } else if (!strcmp(name, "shared-unseen")) {
        /* 256 pages at a time, each run then dropped from the page table. */
        char *memory = reserve(size, MAP_SHARED);
        for (size_t at = 0; at < size; at += 256 * PAGE)
            madvise(touch(memory + at, 256 * PAGE), 256 * PAGE, MADV_DONTNEED);
    } else if (!strcmp(name, "shared-by-children")) {
        /* Each fills a part and exits. */
        char *memory = reserve(size, MAP_SHARED);
        for (size_t at = 0; at < size; at += size / 4, wait(NULL))
            if (!fork()) {
                touch(memory + at, size / 4);
                _exit(0);
            }
    } else if (!strcmp(name, "share-space")) {
        clone(stay, reserve(65536, MAP_PRIVATE) + 65536, CLONE_VM | SIGCHLD, NULL);
    } else if (!strcmp(name, "lose-child")) {
        if (!fork()) raise(SIGSEGV);
        wait(NULL);
    } else if (!strcmp(name, "zombie")) {
        if (!fork()) _exit(0);
    } else {
        return false;
    }
    return true;
}

static const char *handling;
static sigjmp_buf next_step;

static void panic(void) {
    fputs("panic\n", stderr);
    _exit(2);
}

static void *end_process(void *unused) { _exit(unused != NULL); }
static void *end_process_soon(void *unused) {
    usleep(2000);
    return end_process(unused);
}

/* Has another thread end the process, and makes system calls until then. A tracer is thus likely to
 * be handling one of this thread's stops as it is killed. */
static void busy_until_ended(void) {
    pthread_create(&(pthread_t){0}, NULL, end_process_soon, NULL);
    for (;;) getppid();
}

static void throw(void) { siglongjmp(next_step, 1); }

static void divert(ucontext_t *context, void (*to)(void)) {
#if defined(__arm__)
    context->uc_mcontext.arm_pc = (size_t)to;
#elif defined(__aarch64__)
    context->uc_mcontext.pc = (size_t)to;
#elif defined(__riscv)
    context->uc_mcontext.__gregs[REG_PC] = (size_t)to;
#else
    context->uc_mcontext.gregs[REG_RSP] = ((context->uc_mcontext.gregs[REG_RSP] - 256) & ~15) - 8;
    context->uc_mcontext.gregs[REG_RIP] = (size_t)to;
#endif
}

static void on_fault(int number, siginfo_t *info, void *context) {
    void *page = (void *)((size_t)info->si_addr / PAGE * PAGE);
    if (!strcmp(handling, "jump")) {
        throw();
    } else if (!strcmp(handling, "wait-and-jump")) {
        usleep(20000);
        throw();
    } else if (!strcmp(handling, "mend")) {
        mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    } else if (!strcmp(handling, "panic")) {
        divert(context, panic); /* as Go does */
    } else if (!strcmp(handling, "throw")) {
        divert(context, throw); /* as a JVM does */
    } else if (!strcmp(handling, "abort")) {
        abort();
    } else if (!strcmp(handling, "delegate")) {
        pthread_create(&(pthread_t){0}, NULL, end_process, NULL);
        idle(NULL);
    } else if (!strcmp(handling, "delegate-busy")) {
        busy_until_ended();
    } else if (!strcmp(handling, "again")) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (!strcmp(handling, "explain")) {
        fputs("ERROR: bad memory\n", stderr);
        _exit(1);
    } else {
        _exit(atoi(handling));
    }
}

static const char *pid_file;
static void on_term(int number) {
    if (!pid_file) *(volatile char *)(size_t)number = 0;
    _exit(unlink(pid_file));
}

static void *nothing(void *unused) { return unused; }
static void on_alarm(int number) { (void)number; }

static void *tick(void *line) {
    while (!usleep(20000))
        if (*(char *)line) dprintf(STDOUT_FILENO, "%s\n", (char *)line);
    return NULL;
}

/* Makes a thread, forks and takes a signal so many times, and prints the nanoseconds taken. */
static void churn(long times) {
    struct timespec start, end;
    pthread_t thread;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (signal(SIGUSR1, on_alarm); times--; raise(SIGUSR1), wait(NULL)) {
        pthread_create(&thread, NULL, nothing, NULL);
        pthread_join(thread, NULL);
        if (!fork()) _exit(0);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%lld\n", (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
}

static bool is_traced(void) {
    char text[2048] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    if (read(fd, text, sizeof text - 1) < 0) fail("status");
    close(fd);
    return !strstr(text, "TracerPid:\t0");
}

/* Signals, timers and whatever else a tracer could disturb. */
static bool react(const char *name, char *text, long number) {
    if (!strcmp(name, "catch")) {
        struct sigaction action = {.sa_sigaction = on_fault,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
        handling = text;
        sigaction(SIGSEGV, &action, NULL);
        sigaction(SIGBUS, &action, NULL);
    } else if (!strcmp(name, "altstack")) {
        sigaltstack(&(stack_t){.ss_sp = reserve(65536, MAP_PRIVATE), .ss_size = 65536}, NULL);
    } else if (!strcmp(name, "pid-file")) {
        if (open(pid_file = text, O_CREAT | O_EXCL, 0600) < 0) fail(text);
        signal(SIGTERM, on_term);
    } else if (!strcmp(name, "crash-on-term")) {
        signal(SIGTERM, on_term);
    } else if (!strcmp(name, "tick")) {
        pthread_create(&(pthread_t){0}, NULL, tick, text);
    } else if (!strcmp(name, "churn")) {
        churn(number);
    } else if (!strcmp(name, "maps")) {
        while (number--) spike((void *)PAGE);
    } else if (!strcmp(name, "writes")) {
        for (int sink = open("/dev/null", O_WRONLY); number--;) write(sink, "x", 1);
    } else if (!strcmp(name, "warnings")) {
        while (number--) write(STDERR_FILENO, "\n", 1);
    } else if (!strcmp(name, "trace-me")) {
        if (is_traced() && ptrace(PTRACE_TRACEME, 0, 0, 0)) fail("ptrace");
    } else if (!strcmp(name, "epoll")) {
        /* A child exits meanwhile, and SIGCHLD is ignored by default. */
        int poller = epoll_create1(0);
        if (!fork()) {
            usleep(5000);
            _exit(0);
        }
        if (epoll_wait(poller, &(struct epoll_event){0}, 1, 50) < 0) fail("epoll_wait");
        wait(NULL);
        close(poller);
    } else if (!strcmp(name, "input")) {
        input = *text ? fopen(text, "r") : fdopen(dup(STDIN_FILENO), "r");
    } else {
        return false;
    }
    return true;
}

static void run(char **step, char **last);

static void *run_one(void *step) {
    run(step, (char **)step + 1);
    return NULL;
}

static atomic_int repeats;

static void *repeat(void *step) {
    for (;; repeats++) run_one(step);
    return NULL;
}

static void run(char **first, char **last) {
    for (char **volatile step = first; step < last; step++) {
        if (handling && sigsetjmp(next_step, 0)) continue;
        char name[32], *rest;
        long only = strtol(*step, &rest, 10);
        if (*rest == ':' && only != request) continue;
        rest += *rest == ':';
        size_t size = strcspn(rest, "=");
        snprintf(name, sizeof name, "%.*s", (int)size, rest);
        char *text = rest + size + (rest[size] == '=');
        long long number = strtoll(text, NULL, 10);
        if (!strcmp(name, "if-short")) {
            /* The next step runs only if the file is short of 64 KiB. */
            close(open_data(text));
            step += data_size >= 65536;
        } else if (!strcmp(name, "after")) {
            /* The next step runs only once so many requests have passed. */
            step += request <= number;
        } else if (!strcmp(name, "if-traced")) {
            step += !is_traced();
        } else if (!strcmp(name, "unless")) {
            /* The next step runs unless the file exists. */
            step += access(text, F_OK) == 0;
        } else if (!strcmp(name, "in-thread")) {
            /* The next step runs in a thread. */
            pthread_t thread;
            pthread_create(&thread, NULL, run_one, ++step);
            pthread_join(thread, NULL);
        } else if (!strcmp(name, "meanwhile")) {
            /* A thread repeats the next step for good, twice before we go on. */
            pthread_create(&(pthread_t){0}, NULL, repeat, ++step);
            while (repeats < 2) usleep(1000);
        } else if (!strcmp(name, "in-child")) {
            /* The next step runs in a child, whose end is ignored. */
            step++;
            if (!fork()) {
                run_one(step);
                _exit(0);
            }
            wait(NULL);
        } else if (!talk(name, text, number) && !live(name, number) && !allocate(name, number) &&
                   !use_file(name, text, number) && !take_in(name, text, number) &&
                   !keep(name, text, number) && !react(name, text, number)) {
            fail(name);
        }
        if (!buffered) fflush(stdout);
    }
}

static char **find(char **from, const char *word) {
    while (*from && strcmp(*from, word)) from++;
    return from;
}

int main(int argc, char **argv) {
    char **serve = find(argv + 1, "serve"), **end = find(serve, "end");
    run(argv + 1, serve);
    for (size_t room = 0; *serve && getline(&line, &room, input ? input : stdin) > 0;
         run(serve + 1, end))
        request++;
    if (*end) run(end + 1, argv + argc);
    return 0;
}
