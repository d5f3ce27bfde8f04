/* aarch64, as architecture.h describes it. */
#pragma once
#include "architecture_aarch32.h"
#include "architecture_aarch32_calls.h"

#define ARCH_AUDIT AUDIT_ARCH_AARCH64
#define ARCH_FLOAT_REGISTERS NT_PRFPREG
#define ARCH_FRAME_PC 1
#define ARCH_MMAP SYS_mmap
#define ARCH_MMAP_OFFSET_UNIT 1
#define ARCH_PREAD_OFFSET 3
#define ARCH_CALL_ZERO_IS_UNKNOWN false
#define ARCH_POLL_CALLS
#define ARCH_CALLS(ROW)                                                                            \
    ROW(sendfile64, CALL_READS)                                                                    \
    ROW(settimeofday, CALL_CHANGES)                                                                \
    ROW(clock_settime, CALL_CHANGES)

#define ARCH_RUNS_AARCH32

typedef struct user_regs_struct RawRegisters;
enum {
    AARCH64_IS_RETURNING = 7, /* the kernel sets it at a system call stop */
    AARCH64_NUMBER = 8,
};

static inline Registers arch_decode(const RawRegisters *raw) {
    const unsigned long long *x = raw->regs;
    return (Registers){
        .word_size = sizeof *x,
        .is_entering = !x[AARCH64_IS_RETURNING],
        .number = x[AARCH64_NUMBER],
        .result = x[0],
        .arguments = {x[0], x[1], x[2], x[3], x[4], x[5]},
        .stack_pointer = raw->sp,
        .program_counter = raw->pc,
    };
}

/* The result has replaced the first argument, and the kernel shows it nowhere else. */
static inline bool arch_rewind_call(pid_t tid, RawRegisters *raw,
                                    const unsigned long *first_argument) {
    const uint32_t svc = 0xd4000001;
    uint32_t instruction = 0;
    if (!first_argument) return false;
    read_memory(tid, raw->pc - sizeof instruction, &instruction, sizeof instruction);
    if (instruction != svc) return false;
    raw->regs[0] = *first_argument;
    raw->pc -= sizeof instruction;
    return true;
}

static inline void arch_misaligned_load(void) {}
