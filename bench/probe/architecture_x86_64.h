/* x86_64, as architecture.h describes it. */
#pragma once

#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ARCH_FLOAT_REGISTERS NT_PRFPREG
#define ARCH_FRAME_PC 1
#define ARCH_MMAP SYS_mmap
#define ARCH_MMAP_OFFSET_UNIT 1
#define ARCH_PREAD_OFFSET 3
#define ARCH_CALL_ZERO_IS_UNKNOWN false
#define ARCH_POLL_CALLS SYS_poll, SYS_select, SYS_epoll_wait,
#define ARCH_CALLS(ROW)                                                                            \
    ROW(settimeofday, CALL_CHANGES)                                                                \
    ROW(clock_settime, CALL_CHANGES)

#define ARCH_MIXES_ABIS /* by int 0x80 */

typedef struct user_regs_struct RawRegisters;

static inline Registers arch_decode(const RawRegisters *raw) {
    return (Registers){
        .word_size = sizeof raw->rax,
        .is_entering = (long)raw->rax == -ENOSYS,
        .number = raw->orig_rax,
        .result = raw->rax,
        .arguments = {raw->rdi, raw->rsi, raw->rdx, raw->r10, raw->r8, raw->r9},
        .stack_pointer = raw->rsp,
        .program_counter = raw->rip,
    };
}

static inline bool arch_rewind_call(pid_t tid, RawRegisters *raw,
                                    const unsigned long *first_argument) {
    enum { RESTART_UNLESS_HANDLED = 514 }; /* the kernel's ERESTARTNOHAND */
    (void)tid;
    (void)first_argument;
    raw->rax = -RESTART_UNLESS_HANDLED;
    return (long)raw->orig_rax >= 0;
}

static inline void arch_misaligned_load(void) {}
