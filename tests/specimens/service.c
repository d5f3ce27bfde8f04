/* A service that obeys its arguments, prints READY, and then obeys each request and answers "ok".
 * A word is NAME or NAME=VALUE. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096 };
static char block[PAGE];
static const char *path = "data";
static int term_delay_ms;

static void need(bool holds, const char *what) {
    if (holds) return;
    perror(what);
    exit(1);
}

static void *spin(void *unused) {
    for (volatile int i = 0;; i++) continue;
    return unused;
}

static void *yield(void *unused) {
    for (;;) sched_yield();
    return unused;
}

static void *tick(void *unused) {
    for (;;) usleep(100000);
    return unused;
}

/* Each child works for 5 ms. */
static void *fork_for_ever(void *unused) {
    for (;;) {
        if (!fork()) {
            while (clock() < CLOCKS_PER_SEC / 200) continue;
            _exit(0);
        }
        wait(NULL);
    }
    return unused;
}

static void in_thread(void *(*work)(void *)) { pthread_create(&(pthread_t){0}, NULL, work, NULL); }

static void end_slowly(int number) {
    usleep(term_delay_ms * 1000);
    _exit(number == SIGTERM ? 0 : 1);
}

static void crash(int number) { raise(number == SIGTERM ? SIGSEGV : number); }

static int create(int flags) {
    int fd = open(path, O_RDWR | O_CREAT | flags, 0600);
    need(fd >= 0, path);
    return fd;
}

static void write_pages(int fd, int count) {
    while (count--) need(write(fd, block, PAGE) == PAGE, "write");
}

static char *map_pages(int count, int protection) {
    int fd = create(0);
    need(!ftruncate(fd, count * PAGE), "ftruncate");
    char *pages = mmap(NULL, count * PAGE, protection, MAP_SHARED, fd, 0);
    close(fd);
    return pages;
}

static void listen_on(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strcpy(address.sun_path, name);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    need(!bind(fd, (struct sockaddr *)&address, sizeof address) && !listen(fd, 8), "bind");
}

#define IS(text) (!strcmp(name, text))

static void live(const char *name, const char *value) {
    if (IS("spin")) in_thread(spin);
    if (IS("yield")) in_thread(yield);
    if (IS("tick")) in_thread(tick);
    if (IS("forks")) in_thread(fork_for_ever);
    if (IS("spin-child") && !fork()) spin(NULL);
    if (IS("sleep-child") && !fork()) tick(NULL);
    if (IS("no-zombies")) signal(SIGCHLD, SIG_IGN);
    if (IS("ignore-term")) signal(SIGTERM, SIG_IGN);
    if (IS("default-term")) signal(SIGTERM, SIG_DFL);
    if (IS("crash-on-term")) signal(SIGTERM, crash);
    if (IS("slow-term")) {
        term_delay_ms = atoi(value);
        signal(SIGTERM, end_slowly);
    }
    if (IS("unlink")) unlink(value);
    if (IS("listen")) listen_on(value);
}

/* Each of these puts `count` pages on flash, but for the last few, which put none. */
static void store(const char *name, int count) {
    if (IS("write")) write_pages(create(O_APPEND), count);
    if (IS("deleted")) {
        int fd = create(0);
        unlink(path);
        write_pages(fd, count);
        close(fd);
    }
    if (IS("child")) {
        if (!fork()) {
            write_pages(create(0), count);
            _exit(0);
        }
        wait(NULL);
    }
    if (IS("fsync") || IS("o-sync"))
        for (int fd = create(IS("o-sync") ? O_SYNC : 0); count-- > 0;)
            need(pwrite(fd, "x", 1, 5000) == 1 && (IS("o-sync") || !fsync(fd)), "pwrite");
    if (IS("bytewise"))
        for (int fd = create(0), i = 0; i < count * 8; i++)
            need(write(fd, block, PAGE / 8) > 0, "");
    if (IS("replace"))
        for (int i = 0; i < count; i++) {
            int fd = create(O_TRUNC);
            need(write(fd, "x", 1) == 1 && !close(fd), "write");
        }
    if (IS("sendfile")) {
        int source = memfd_create("source", 0);
        write_pages(source, count);
        need(sendfile(create(0), source, &(off_t){0}, count * PAGE) > 0, "sendfile");
    }
    if (IS("map")) memset(map_pages(count, PROT_READ | PROT_WRITE), 1, count * PAGE);
    if (IS("mprotect")) {
        char *pages = map_pages(count, PROT_READ);
        mprotect(pages, count * PAGE, PROT_READ | PROT_WRITE);
        memset(pages, 1, count * PAGE);
        munmap(pages, count * PAGE);
    }
    if (IS("msync") || IS("msync-same"))
        for (char *pages = map_pages(16, PROT_READ | PROT_WRITE); count-- > 0;) {
            pages[PAGE] = IS("msync") ? count % 100 + 1 : 1;
            msync(pages, 16 * PAGE, MS_SYNC);
        }

    if (IS("memfd")) write_pages(memfd_create("scratch", 0), count);
    if (IS("null")) write_pages(open("/dev/null", O_WRONLY), count);
    if (IS("map-unused")) map_pages(count, PROT_READ | PROT_WRITE);
    if (IS("socket") || IS("pipe")) {
        int ends[2];
        need(!(IS("pipe") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)), name);
        while (count-- > 0) {
            write_pages(ends[1], 1);
            need(read(ends[0], block, PAGE) == PAGE, "read");
        }
    }
    if (IS("aio")) need(!syscall(SYS_io_setup, 1, &(unsigned long){0}), "io_setup");
}

static void obey(char *name) {
    const char *value = name + strcspn(name, "=");
    if (*value) name[value++ - name] = 0;
    if (IS("path")) path = strdup(value);
    live(name, value);
    store(name, atoi(value));
}

int main(int count, char **words) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < count; i++) obey(words[i]);
    puts("READY");
    for (char line[256]; scanf("%255s", line) == 1; puts("ok")) obey(line);
}
