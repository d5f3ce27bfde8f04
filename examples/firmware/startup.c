/* From reset to main on a Cortex-M4, and the core's own timer. The clock stays as reset left it. */
#include "board.h"

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define SYST_CSR (*(volatile uint32_t *)0xE000E010)
#define SYST_RVR (*(volatile uint32_t *)0xE000E014)
#define SYST_CVR (*(volatile uint32_t *)0xE000E018)

enum { FPU_ACCESS = 0xF << 20 };
enum { TICK_ENABLE = 1, TICK_INTERRUPT = 2, TICK_PROCESSOR_CLOCK = 4, TICK_PERIOD = 1 << 24 };
enum { UNUSED_STACK = 0x5AC3A53C };

/* From the linker script. */
extern uint32_t stack_start[], stack_end[], bss_start[], bss_end[];
extern uint32_t data_start[], data_end[], data_in_flash[];

int main(void);

static volatile uint32_t periods;

static void on_tick_period(void) { periods++; }

void ticks_start(void) {
    periods = 0;
    SYST_RVR = TICK_PERIOD - 1;
    SYST_CVR = 0;
    SYST_CSR = TICK_ENABLE | TICK_INTERRUPT | TICK_PROCESSOR_CLOCK;
}

uint32_t ticks_stop(void) {
    SYST_CSR = TICK_PROCESSOR_CLOCK;
    __asm__ volatile("dsb\nisb" : : : "memory"); /* lets a pending interrupt count its period */
    return periods * TICK_PERIOD + (TICK_PERIOD - SYST_CVR) % TICK_PERIOD;
}

size_t static_ram(void) { return (uintptr_t)bss_end - (uintptr_t)data_start; }

size_t deepest_stack(void) {
    const uint32_t *word = stack_start;
    while (*word == UNUSED_STACK) word++;
    return (uintptr_t)stack_end - (uintptr_t)word;
}

static void mark_unused_stack(void) {
    uint32_t *in_use;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = stack_start; word < in_use; word++) *word = UNUSED_STACK;
}

_Noreturn void reset(void) {
#if defined(__ARM_FP)
    CPACR |= FPU_ACCESS; /* pico-cnn has no use for it, but your code may have */
    __asm__ volatile("dsb\nisb" : : : "memory");
#endif
    const uint32_t *from = data_in_flash;
    for (uint32_t *word = data_start; word < data_end; word++) *word = *from++;
    for (uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
    mark_unused_stack();
    board_exit(main());
}

static void on_fault(void) {
    console_write(CONSOLE_LOG, "the processor took a fault\n");
    board_exit(3);
}

/* The other faults are off after reset, and so arrive as hard faults. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*tick)(void);
} VECTORS = {stack_end, reset, on_fault, on_fault, {0}, on_tick_period};
