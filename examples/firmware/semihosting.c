/* A console on the host, through Arm's semihosting. QEMU or a debug probe must be there to answer:
 * with neither, each call is a fault. */
#include "board.h"

enum { SYS_OPEN = 0x01, SYS_WRITE = 0x05, SYS_READ = 0x06, SYS_EXIT_EXTENDED = 0x20 };
enum { APPLICATION_EXIT = 0x20026 };

/* SYS_OPEN's mode chooses among the host's standard streams. */
typedef enum { STANDARD_INPUT = 0, STANDARD_OUTPUT = 4, STANDARD_ERROR = 8 } Stream;

static uintptr_t call(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    uintptr_t arguments[] = {first, second, third};
    register uintptr_t r0 __asm__("r0") = operation;
    register uintptr_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uintptr_t handle_of(Stream stream) {
    static uintptr_t handles[3]; /* never 0 once open */
    uintptr_t *handle = &handles[stream / 4];
    if (!*handle) *handle = call(SYS_OPEN, (uintptr_t)":tt", stream, sizeof ":tt" - 1);
    return *handle;
}

int console_read(void) {
    static uint8_t buffer[128];
    static size_t at, size;
    if (at == size) {
        size_t unfilled =
            call(SYS_READ, handle_of(STANDARD_INPUT), (uintptr_t)buffer, sizeof buffer);
        if (unfilled >= sizeof buffer) return -1;
        at = 0;
        size = sizeof buffer - unfilled;
    }
    return buffer[at++];
}

void console_write(Console console, const char *text) {
    size_t size = 0;
    while (text[size]) size++;
    Stream stream = console == CONSOLE_OUTPUT ? STANDARD_OUTPUT : STANDARD_ERROR;
    call(SYS_WRITE, handle_of(stream), (uintptr_t)text, size);
}

_Noreturn void board_exit(int status) {
    for (;;) call(SYS_EXIT_EXTENDED, APPLICATION_EXIT, (uintptr_t)status, 0);
}
