/* riscv64, as architecture.h describes it. */
#pragma once
#include <stdio.h>
#include <sys/ptrace.h>

#define ARCH_AUDIT AUDIT_ARCH_RISCV64
#define ARCH_FLOAT_REGISTERS NT_PRFPREG
#define ARCH_FRAME_PC (-2)
#define ARCH_MMAP SYS_mmap
#define ARCH_MMAP_OFFSET_UNIT 1
#define ARCH_PREAD_OFFSET 3
#define ARCH_CALL_ZERO_IS_UNKNOWN false
#define ARCH_POLL_CALLS
#define ARCH_CALLS(ROW)                                                                            \
    ROW(settimeofday, CALL_CHANGES)                                                                \
    ROW(clock_settime, CALL_CHANGES)

#define ARCH_COMPLETE riscv_complete

/* x1 to x31 are at their own numbers. */
typedef struct {
    unsigned long x[32];
} RawRegisters;
enum { RISCV_PC = 0, RISCV_SP = 2, RISCV_A0 = 10, RISCV_NUMBER = 17 };

static inline Registers arch_decode(const RawRegisters *raw) {
    const unsigned long *a = raw->x + RISCV_A0;
    return (Registers){
        .word_size = sizeof *a,
        .number = raw->x[RISCV_NUMBER],
        .result = a[0],
        .arguments = {a[0], a[1], a[2], a[3], a[4], a[5]},
        .stack_pointer = raw->x[RISCV_SP],
        .program_counter = raw->x[RISCV_PC],
    };
}

/* No register tells a call's entry from its return, and none keeps its first argument: newer
 * kernels put -ENOSYS there until the result comes. */
static inline void riscv_complete(pid_t tid, Registers *registers) {
    static Buffer call;
    struct __ptrace_syscall_info info = {.op = PTRACE_SYSCALL_INFO_NONE};
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) < 0 && errno == ESRCH) {
        *registers = (Registers){.number = -1, .was_killed = true};
    } else if (info.op == PTRACE_SYSCALL_INFO_ENTRY || info.op == PTRACE_SYSCALL_INFO_SECCOMP) {
        registers->is_entering = true;
        registers->arguments[0] = info.entry.args[0];
    } else if (info.op == PTRACE_SYSCALL_INFO_NONE &&
               (registers->result == -ENOSYS || registers->result == -EINTR)) {
        /* It is inside a call, as when clone reports a birth, or a signal has just ended one. */
        registers->keeps_first_argument = read_file(&call, "/proc/%d/syscall", tid) &&
                                          sscanf(call.data, "%*d %lx", registers->arguments) == 1;
    }
}

static inline bool arch_rewind_call(pid_t tid, RawRegisters *raw,
                                    const unsigned long *first_argument) {
    const uint32_t ecall = 0x73;
    uint32_t instruction = 0;
    if (!first_argument) return false;
    read_memory(tid, raw->x[RISCV_PC] - sizeof instruction, &instruction, sizeof instruction);
    if (instruction != ecall) return false;
    raw->x[RISCV_A0] = *first_argument;
    raw->x[RISCV_PC] -= sizeof instruction;
    return true;
}

static inline void arch_misaligned_load(void) {}
