/* All that the probe knows of each architecture. A new one is a new branch of this file, which
 * defines these names:
 *
 *   ARCH_AUDIT                 seccomp's name for it
 *   ARCH_MMAP                  the system call behind mmap
 *   ARCH_MMAP_OFFSET_UNIT      the bytes in one unit of that call's offset
 *   ARCH_PREAD_OFFSET          the index of the argument at which pread64's offset begins
 *   ARCH_CALL_ZERO_IS_UNKNOWN  whether /proc/PID/syscall may give 0 for any call
 *   ARCH_POLL_CALLS            its own calls that wait as poll does, each followed by a comma
 *   ARCH_CALLS                 its own rows for the table in calls.c
 *   ARCH_FLOAT_REGISTERS       the type of the ELF note with its floating-point registers
 *   RawRegisters               what PTRACE_GETREGSET gives for NT_PRSTATUS
 *   arch_decode                makes Registers of those
 *   arch_rewind_call           changes them so that an interrupted call is made again, if it can
 *   arch_misaligned_load       a load that its kernel would fix up, if it has one */
#pragma once
#include <elf.h>
#include <errno.h>
#include <linux/audit.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "registers.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the probe's messages are written for a little-endian machine"
#endif

#if defined(__arm__)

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

#elif defined(__aarch64__)

#define ARCH_AUDIT AUDIT_ARCH_AARCH64
#define ARCH_FLOAT_REGISTERS NT_PRFPREG
#define ARCH_MMAP SYS_mmap
#define ARCH_MMAP_OFFSET_UNIT 1
#define ARCH_PREAD_OFFSET 3
#define ARCH_CALL_ZERO_IS_UNKNOWN false
#define ARCH_POLL_CALLS
#define ARCH_CALLS(ROW)                                                                            \
    ROW(settimeofday, CALL_CHANGES)                                                                \
    ROW(clock_settime, CALL_CHANGES)

typedef struct user_regs_struct RawRegisters;
enum {
    AARCH64_IS_RETURNING = 7, /* the kernel sets it at a system call stop */
    AARCH64_NUMBER = 8,
};

static inline Registers arch_decode(const RawRegisters *raw) {
    const unsigned long long *x = raw->regs;
    return (Registers){
        .is_native = true,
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

#elif defined(__x86_64__)

#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ARCH_FLOAT_REGISTERS NT_PRFPREG
#define ARCH_MMAP SYS_mmap
#define ARCH_MMAP_OFFSET_UNIT 1
#define ARCH_PREAD_OFFSET 3
#define ARCH_CALL_ZERO_IS_UNKNOWN false
#define ARCH_POLL_CALLS SYS_poll, SYS_select, SYS_epoll_wait,
#define ARCH_CALLS(ROW)                                                                            \
    ROW(settimeofday, CALL_CHANGES)                                                                \
    ROW(clock_settime, CALL_CHANGES)

typedef struct user_regs_struct RawRegisters;

static inline Registers arch_decode(const RawRegisters *raw) {
    return (Registers){
        .is_native = true,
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

#else
#error "the probe does not know this architecture; describe it in architecture.h"
#endif
