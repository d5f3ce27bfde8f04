/* Crashes in the way that its argument names, after writing its memory map to the file "maps". */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
__attribute__((nomerge)) void abort(void);
#endif
#ifdef THUMB
#pragma clang attribute push(__attribute__((target("thumb"))), apply_to = function)
#endif

#define KEEP __attribute__((noinline))

int call_back(int (*function)(int), int number); /* library.c */

int *volatile nowhere;
int (*volatile no_function)(int);
volatile int sink;
const char *volatile how;

static int is(const char *name) { return !strcmp(how, name); }

static inline __attribute__((always_inline)) void store(int number) { *nowhere = number; }

KEEP int leaf(int number) {
    store(number);
    return number + sink;
}

KEEP int large_frame(int number) {
    volatile char buffer[5000];
    buffer[number] = 1;
    return leaf(number) + buffer[2];
}

KEEP int moving_frame(int number) {
    volatile char *buffer = alloca(number + sink + 40);
    buffer[number] = 1;
    return large_frame(number) + buffer[2];
}

KEEP int with_floats(int number) {
    double kept = sink * 1.5;
    return moving_frame(number) * kept;
}

KEEP int variadic(int count, ...) {
    __builtin_va_list numbers;
    __builtin_va_start(numbers, count);
    int sum = 0;
    while (count--) sum += with_floats(__builtin_va_arg(numbers, int));
    __builtin_va_end(numbers);
    return sum;
}

KEEP int chain(int number) { return variadic(sink + 2, number, 3) + 1; }

KEEP int compare(const void *one, const void *other) { return leaf(one < other) + 1; }

KEEP void handler(int number) { sink = abs(number) + leaf(number); }

KEEP void informed_handler(int number, siginfo_t *info, void *context) {
    sink = leaf(number) + (info == context);
}

KEEP int trap(int number) {
#ifdef __riscv
    /* It runs under the probe, which would show a fault and not its handler. So this is
     * kill(getpid(), SIGUSR1). */
    if (number) __asm__("li a7, 172; ecall; li a1, 10; li a7, 129; ecall" : : : "a0", "a1", "a7");
#else
    if (number) __builtin_trap();
#endif
    return sink;
}

KEEP void *in_thread(void *unused) {
    sink = chain(1);
    return unused;
}

KEEP int recurse(int depth) {
    volatile char buffer[40];
    buffer[0] = depth;
    return sink < 0 ? 0 : recurse(depth + 1) + buffer[0];
}

KEEP void fill(volatile char *buffer, int byte) {
    for (int index = 0; index < 200 + sink; index++) buffer[index] = byte;
}

KEEP int smash(int byte, int returns) {
    volatile char buffer[16];
    fill(buffer, byte);
    return (returns ? 0 : leaf(1)) + buffer[1];
}

KEEP int check(int number) {
    if (!number) abort();
    return number + sink;
}

/* Nothing on the stack tells its two calls apart. */
KEEP int check_either(int number) {
    if (number == 7) abort();
    if (!sink) abort();
    return number;
}

#ifdef __arm__
/* Its unwind table says that it has no frame, as those of the compiler's own helpers do. */
KEEP __attribute__((naked)) int in_assembly(int number __attribute__((unused))) {
    __asm__("push {r4, lr}; bl leaf; pop {r4, pc}");
}
#else
#define in_assembly leaf
#endif

KEEP int dispatch(void) {
    int numbers[] = {3, 2, 1};
    pthread_t thread;
    struct sigaction action = {.sa_sigaction = informed_handler, .sa_flags = SA_SIGINFO};
    if (is("chain")) sink = chain(1);
    if (is("library")) sink = call_back(leaf, 1);
    if (is("qsort")) qsort(numbers, 3, sizeof *numbers, compare);
    if (is("strlen")) sink = strlen((char *)nowhere);
    if (is("abort")) abort();
    if (is("assembly")) sink = in_assembly(sink + 7);
    if (is("check")) sink = check(sink);
    if (is("either")) sink = check_either(sink);
    if (is("null")) sink = no_function(1);
    if (is("wild")) sink = ((int (*)(int))((char *)nowhere + 0x2340))(1);
    if (is("thread") && !pthread_create(&thread, 0, in_thread, 0)) pthread_join(thread, 0);
    if (is("signal") || is("siginfo")) {
        if (is("signal")) action = (struct sigaction){.sa_handler = handler};
        sigaction(SIGILL, &action, 0);
        sigaction(SIGTRAP, &action, 0);
        sigaction(SIGUSR1, &action, 0);
        sink = trap(sink + 1);
    }
    if (is("recursion")) sink = recurse(0);
    if (is("smash")) sink = smash('A', sink);
    if (is("zeros")) sink = smash(0, sink);
    if (is("return")) sink = smash('A', sink + 1);
    if (is("return-zeros")) sink = smash(0, sink + 1);
    return sink;
}

int main(int count, char **words) {
    FILE *from = fopen("/proc/self/maps", "r"), *to = fopen("maps", "w");
    for (int letter; (letter = getc(from)) != EOF;) putc(letter, to);
    fclose(to);
    how = words[count - 1];
    return dispatch() + 1;
}

#ifdef THUMB
#pragma clang attribute pop
#endif
