/* ARMv7, as architecture.h describes it. */
#pragma once
#include "architecture_aarch32.h"

#define ARCH_AUDIT AUDIT_ARCH_ARM
#define ARCH_FLOAT_REGISTERS NT_ARM_VFP
#define ARCH_FRAME_PC AARCH32_FRAME_PC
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

typedef Aarch32Registers RawRegisters;

static inline Registers arch_decode(const RawRegisters *raw) { return aarch32_decode(raw); }

static inline bool arch_rewind_call(pid_t tid, RawRegisters *raw,
                                    const unsigned long *first_argument) {
    return aarch32_rewind_call(tid, raw, first_argument);
}

static inline void arch_misaligned_load(void) {
    static const uint32_t words[3];
    __asm__ volatile("ldm %0, {r2, r3}" : : "r"((const char *)words + 1) : "r2", "r3");
}
