/* A shared library for crash.c, with a function that it does not export. */
static volatile int calls;

static __attribute__((noinline)) int hidden(int (*function)(int), int number) {
    return function(number) + calls;
}

int call_back(int (*function)(int), int number) { return hidden(function, number + calls) + calls; }
