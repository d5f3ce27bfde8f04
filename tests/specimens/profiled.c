/* A subject whose time is spent in known functions. Its arguments, and then each line of its input,
 * are commands, and it answers each with a line.
 *
 *   mix=R,A,B,...  R rounds, each with A turns of the loop in work_0, B in work_1, and so on
 *   outer=N        N turns in work_0, called by way of `outer`
 *   chase=N        N loads in `chase`, each of which misses the caches. It needs `shuffle` first
 *   calls=N        N system calls, from `call_kernel`
 *   sleep=MS
 *   thread, fork   runs the rest of the commands in another thread or process, and waits for it
 *   exec           runs the rest as the arguments of ./helper, in a child
 *   first=N        runs the rest only the first N times
 *   unless=FILE    exits with 9 if FILE is longer than 2 bytes, and adds one to it
 *   listen=PATH    serves clients on a socket, in place of its input
 *   exit
 *
 * -DGUILTY=K -DEXTRA=N adds N turns to each call of work_K. -DPADDING=N moves all the code. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef GUILTY
#define GUILTY (-1)
#define EXTRA 0
#endif
#ifndef PADDING
#define PADDING 4
#endif

#define FUNCTION __attribute__((noinline))
#define TEXT_(number) #number
#define TEXT(number) TEXT_(number)

enum { MOST_WORDS = 32, MOST_CLIENTS = 16, LINKS = 1 << 16, LINE = 64 };

/* The constant keeps the linker from merging them. */
#define WORK(k)                                                                                    \
    FUNCTION void work_##k(long turns) {                                                           \
        __asm__ volatile("" : : "r"(k + 100));                                                     \
        turns += k == GUILTY ? EXTRA : 0;                                                          \
        _Pragma("clang loop unroll(disable)") for (; turns > 0; turns--) __asm__ volatile("nop");  \
    }

FUNCTION void padding(void) { __asm__ volatile(".space " TEXT(PADDING)); }
WORK(0)
WORK(1)
WORK(2)
WORK(3)
WORK(4)
WORK(5)

static void (*const works[])(long) = {work_0, work_1, work_2, work_3, work_4, work_5};

FUNCTION void mix(char *counts) {
    long rounds = strtol(counts, &counts, 10), turns[6];
    size_t count = 0;
    while (*counts == ',' && count < 6) turns[count++] = strtol(counts + 1, &counts, 10);
    while (rounds--)
        for (size_t k = 0; k < count; k++)
            if (turns[k]) works[k](turns[k]);
}

FUNCTION void outer(long turns) {
    work_0(turns);
    __asm__ volatile("nop"); /* or else it would be a tail call */
}

static struct {
    _Alignas(LINE) uint32_t next;
} links[LINKS];

/* Makes one random cycle of all the links. */
FUNCTION void shuffle(void) {
    for (uint32_t i = 0; i < LINKS; i++) links[i].next = i;
    for (uint32_t i = LINKS - 1, seed = 1; i; i--) {
        seed = seed * 1664525 + 1013904223;
        uint32_t other = (uint64_t)seed * i >> 32, next = links[i].next;
        links[i].next = links[other].next;
        links[other].next = next;
    }
}

FUNCTION void chase(long loads) {
    static volatile uint32_t last;
    uint32_t link = last;
    while (loads--) link = links[link].next;
    last = link;
}

FUNCTION void call_kernel(long calls) {
    while (calls--) syscall(SYS_getppid);
}

static void *obey(void *commands);
static void listen_on(const char *path);

static void in_child(char **commands, int execs) {
    pid_t child = fork();
    if (!child && execs) execv("./helper", commands);
    if (!child) _exit(obey(commands + 1) != NULL);
    waitpid(child, NULL, 0);
}

static void in_thread(char **commands) {
    pthread_t thread;
    pthread_create(&thread, NULL, obey, commands);
    pthread_join(thread, NULL);
}

static void count_start(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (lseek(fd, 0, SEEK_END) > 2 || write(fd, "+", 1) < 0) exit(9);
}

static char *value(char *command, const char *name) {
    return strncmp(command, name, strlen(name)) ? NULL : command + strlen(name);
}

FUNCTION static void *obey(void *list) {
    static long times;
    char **commands = list, *text;
    for (; *commands; commands++) {
        if ((text = value(*commands, "mix="))) mix(text);
        if ((text = value(*commands, "outer="))) outer(atol(text));
        if ((text = value(*commands, "chase="))) chase(atol(text));
        if ((text = value(*commands, "calls="))) call_kernel(atol(text));
        if ((text = value(*commands, "sleep="))) usleep(1000 * atol(text));
        if ((text = value(*commands, "unless="))) count_start(text);
        if ((text = value(*commands, "listen="))) listen_on(text);
        if ((text = value(*commands, "first=")) && times++ >= atol(text)) return NULL;
        if (value(*commands, "shuffle")) shuffle();
        if (value(*commands, "padding")) padding();
        if (value(*commands, "exit")) exit(0);
        if (value(*commands, "thread") || value(*commands, "fork") || value(*commands, "exec"))
            break;
    }
    if (*commands && value(*commands, "thread"))
        in_thread(commands + 1);
    else if (*commands)
        in_child(commands, value(*commands, "exec") != NULL);
    return NULL;
}

/* Each request comes in one piece. False once the other end has closed. */
FUNCTION static int answer(int from, int to) {
    char line[256] = "", *commands[MOST_WORDS + 1] = {0};
    if (read(from, line, sizeof line - 1) <= 0) return 0;
    for (int i = 0; i < MOST_WORDS; i++) commands[i] = strtok(i ? NULL : line, " \n");
    obey(commands);
    return write(to, "done\n", 5) == 5;
}

static void listen_on(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct pollfd fds[1 + MOST_CLIENTS] = {{socket(AF_UNIX, SOCK_STREAM, 0), POLLIN, 0}};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    if (bind(fds[0].fd, (void *)&address, sizeof address) || listen(fds[0].fd, MOST_CLIENTS))
        exit(1);
    puts("READY");
    fflush(stdout);
    for (int count = 1; poll(fds, count, -1) > 0;) {
        for (int i = 1; i < count; i++)
            if (fds[i].revents && !answer(fds[i].fd, fds[i].fd)) fds[i].fd = -1;
        if (fds[0].revents && count <= MOST_CLIENTS)
            fds[count++] = (struct pollfd){accept(fds[0].fd, NULL, NULL), POLLIN, 0};
    }
}

int main(int count, char **arguments) {
    (void)count;
    obey(arguments + 1);
    if (write(STDOUT_FILENO, "READY\n", 6) < 0) return 1;
    while (answer(STDIN_FILENO, STDOUT_FILENO)) continue;
    return 0;
}
