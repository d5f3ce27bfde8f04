/* ARMv7, as architecture.h describes it. */
#pragma once

#define ARCH_AUDIT AUDIT_ARCH_ARM
#define ARCH_FLOAT_REGISTERS NT_ARM_VFP
#define ARCH_MMAP SYS_mmap2
#define ARCH_MMAP_OFFSET_UNIT 4096
#define ARCH_PREAD_OFFSET 4            /* a 64-bit argument begins in an even register */
#define ARCH_CALL_ZERO_IS_UNKNOWN true /* before Linux 5.15 */
#define ARCH_POLL_CALLS                                                                            \
    SYS_poll, SYS__newselect, SYS_epoll_wait, SYS_ppoll_time64, SYS_pselect6_time64,
#define ARCH_CALLS(ROW)                                                                            \
    ROW(ftruncate64, CALL_RELEASES)                                                                \
    ROW(truncate64, CALL_RELEASES | CALL_CHANGES)                                                  \
    ROW(sendfile64, CALL_READS)                                                                    \
    ROW(recv, CALL_RECEIVES)                                                                       \
    ROW(chown32, CALL_CHANGES)                                                                     \
    ROW(fchown32, CALL_CHANGES)                                                                    \
    ROW(utimensat_time64, CALL_CHANGES)                                                            \
    ROW(settimeofday_time32, CALL_CHANGES)                                                         \
    ROW(clock_settime32, CALL_CHANGES)                                                             \
    ROW(clock_settime64, CALL_CHANGES)

typedef struct user_regs RawRegisters;
enum {
    ARM_NUMBER = 7,
    ARM_IS_RETURNING = 12, /* the kernel sets it at a system call stop */
    ARM_SP = 13,
    ARM_PC = 15,
    ARM_CPSR = 16,
    ARM_ORIGINAL_R0 = 17,
};

static inline Registers arch_decode(const RawRegisters *raw) {
    const unsigned long *r = raw->uregs;
    return (Registers){
        .is_native = true,
        .is_entering = !r[ARM_IS_RETURNING],
        .number = r[ARM_NUMBER],
        .result = r[0],
        .arguments = {r[ARM_ORIGINAL_R0], r[1], r[2], r[3], r[4], r[5]},
        .stack_pointer = r[ARM_SP],
        .program_counter = r[ARM_PC],
    };
}

/* The kernel has decided against a restart by now, so the thread is moved back to its svc
 * instruction. */
static inline bool arch_rewind_call(pid_t tid, RawRegisters *raw,
                                    const unsigned long *first_argument) {
    const uint32_t thumb_bit = 0x20, thumb_svc = 0xdf00, arm_svc = 0xef000000;
    static Buffer call;
    (void)first_argument;
    unsigned long *r = raw->uregs;
    bool is_thumb = r[ARM_CPSR] & thumb_bit;
    uint32_t size = is_thumb ? 2 : 4;
    uint32_t instruction = 0;
    read_memory(tid, r[ARM_PC] - size, &instruction, size);
    if (instruction != (is_thumb ? thumb_svc : arm_svc)) return false;
    /* After sigreturn, these registers are those of an earlier call, which a handler did
     * interrupt. */
    if (!read_file(&call, "/proc/%d/syscall", tid) || strtoul(call.data, NULL, 10) != r[ARM_NUMBER])
        return false;
    r[0] = r[ARM_ORIGINAL_R0];
    r[ARM_PC] -= size;
    return true;
}

static inline void arch_misaligned_load(void) {
    static const uint32_t words[3];
    __asm__ volatile("ldm %0, {r2, r3}" : : "r"((const char *)words + 1) : "r2", "r3");
}
