#include "block_counts.h"

#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "clock.h"
#include "fatal.h"
#include "totals.h"

/* An entry of the log, which _probe/stamps.py reads. */
typedef struct {
    uint64_t address;  /* 0 for the kernel */
    uint64_t page_sum; /* tells apart two programs that have code at one address */
    uint64_t instructions, cycles;
} Count;

/* It outlasts QEMU's translation. */
typedef struct Counter {
    Count count;
    uint32_t length;
    struct Counter *older;
} Counter;

static struct {
    FILE *log;
    bool is_counting;
    Counter kernel, *newest;
    Count *running; /* or NULL, if the block that is running is not counted */
    uint64_t began; /* the cycle at which it did */
} blocks = {.newest = &blocks.kernel};

bool block_counts_set_up(const char *log) { return (blocks.log = fopen(log, "ae")); }

static void switch_to(Count *count, size_t length) {
    uint64_t cycle = cycles_so_far();
    if (blocks.running) blocks.running->cycles += cycle - blocks.began;
    blocks.began = cycle;
    blocks.running = blocks.is_counting ? count : NULL;
    if (blocks.running) count->instructions += length;
}

/* The probe reads the guest's clock in the vDSO, whose code the subject shares. */
static void on_user_block(unsigned cpu, void *data) {
    (void)cpu;
    Counter *counter = data;
    switch_to(clock_is_being_read() ? NULL : &counter->count, counter->length);
}

static void on_kernel_block(unsigned cpu, void *length) {
    (void)cpu;
    switch_to(clock_is_stopped() ? NULL : &blocks.kernel.count, (uintptr_t)length);
}

void block_counts_watch(QemuBlock *block) {
    size_t length = qemu_plugin_tb_n_insns(block);
    if (!length) return;
    const QemuInstruction *first = qemu_plugin_tb_get_insn(block, 0);
    uint64_t address = qemu_plugin_insn_vaddr(first);
    if (address >= KERNEL_START) {
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_kernel_block, NO_REGISTERS, (void *)length);
        return;
    }
    const char *code = qemu_plugin_insn_haddr(first);
    uint64_t sum = code ? simulator_page_sum((const void *)(code - address % SIMULATOR_PAGE)) : 0;
    Counter *counter = malloc(sizeof *counter);
    if (!counter) fatal("is out of memory");
    *counter = (Counter){{.address = address, .page_sum = sum}, length, blocks.newest};
    blocks.newest = counter;
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_user_block, NO_REGISTERS, counter);
}

void block_counts_begin(void) {
    for (Counter *each = blocks.newest; each; each = each->older)
        each->count.instructions = each->count.cycles = 0;
    blocks.running = NULL;
    blocks.is_counting = true;
}

/* A profile must not end the run, so a log that cannot be written is left without the kernel's
 * entry, which comes last. */
void block_counts_end(void) {
    blocks.is_counting = false;
    bool is_written = true;
    for (const Counter *each = blocks.newest; each && is_written; each = each->older)
        if (each->count.instructions || each == &blocks.kernel)
            is_written = fwrite(&each->count, sizeof each->count, 1, blocks.log);
    fflush(blocks.log);
}
