/* Crashes or hangs in the way that its argument names. The tests find a line by its comment.
 *
 * With LIBRARY_ONLY it is the library, and with WITHOUT_LIBRARY it is the program that needs it. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUT_OF_LINE __attribute__((noinline))

int for_each(int (*visit)(int), int count);

#ifndef WITHOUT_LIBRARY
OUT_OF_LINE int for_each(int (*visit)(int), int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum += visit(i); /* for_each */
    return sum;
}
#endif

#ifndef LIBRARY_ONLY
static int *volatile nowhere = (int *)0x10;
static volatile int sink = 3;
char *heap_text;

OUT_OF_LINE int store(int value) {
    *nowhere = value; /* store */
    return sink;
}

OUT_OF_LINE int decode(int value) {
    volatile char secret[24];
    for (int i = 0; i < 23; i++) secret[i] = "ivoufs3.jt.uif.qbttxpse"[i] - 1;
    int result = store(value + secret[sink]); /* decode */
    return result + secret[sink];
}

OUT_OF_LINE int work(void) {
    int sum = for_each(decode, sink); /* work */
    return sum + sink;
}

OUT_OF_LINE void *in_thread(void *unused) {
    sink = work(); /* in_thread */
    return unused;
}

OUT_OF_LINE int with_large_array(void) {
    volatile char array[300000];
    array[sink] = 1;
    int result = work(); /* with_large_array */
    return result + array[sink];
}

OUT_OF_LINE int recurse(int depth) {
    volatile char frame[200];
    frame[0] = (char)depth;
    return depth < 0 ? 0 : recurse(depth + sink) * sink + frame[0];
}

OUT_OF_LINE int smash(void) {
    char name[8];
    volatile char *at = name;
    for (int i = 0; i < 100 * sink; i++) at[i] = 'A';
    return store(name[sink]) + sink; /* smash */
}

OUT_OF_LINE void give_up(void) {
    if (sink) abort(); /* give_up */
}

static void leave(int number) { _exit(number); }

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

OUT_OF_LINE void *take_lock(void *unused) {
    pthread_mutex_lock(&lock); /* take_lock */
    sink = 4;
    return unused;
}

OUT_OF_LINE void *spin(void *unused) {
    while (sink) continue; /* spin */
    return unused;
}

/* It takes an interrupted call for an error, as careless programs do. */
OUT_OF_LINE void await_events(void) {
    struct epoll_event event;
    if (epoll_pwait(epoll_create1(0), &event, 1, -1, NULL) < 0) _exit(9); /* await_events */
}

OUT_OF_LINE void hang(void) {
    pthread_t thread;
    int ends[2];
    if (pipe(ends)) return;
    if (!fork()) await_events();
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 2; i++) pthread_create(&thread, NULL, take_lock, NULL);
    pthread_create(&thread, NULL, spin, NULL);
    sink = (int)read(ends[0], ends, 1); /* hang */
}

static int is(const char *one, const char *other) { return !strcmp(one, other); }

int main(int count, char **arguments) {
    const char *how = count > 1 ? arguments[1] : "";
    pthread_t thread;
    heap_text = strdup("on the heap");
    if (is(how, "handler")) signal(SIGSEGV, leave);
    if (is(how, "thread")) {
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    }
    if (is(how, "child") && fork()) return wait(NULL) < 0;
    if (is(how, "array")) sink = with_large_array();
    if (is(how, "recurse")) sink = recurse(1);
    if (is(how, "smash")) sink = smash();
    if (is(how, "abort")) give_up();
    if (is(how, "hang")) hang();
    if (is(how, "events") && write(1, "READY\n", 6) > 0) await_events();
    sink = work(); /* main */
    return 0;
}
#endif
