/* The registers of an ARMv7 thread, which are the same under a 32-bit and a 64-bit kernel. */
#pragma once

typedef struct {
    uint32_t r[18];
} Aarch32Registers;

enum {
    AARCH32_NUMBER = 7,
    AARCH32_IS_RETURNING = 12, /* the kernel sets it at a system call stop */
    AARCH32_SP = 13,
    AARCH32_PC = 15,
    AARCH32_CPSR = 16,
    AARCH32_ORIGINAL_R0 = 17,
};
enum { AARCH32_MODE_BIT = 0x10, AARCH32_THUMB_BIT = 0x20 }; /* in the CPSR */
enum { AARCH32_FRAME_PC = 2 };                              /* the link register is in between */

static inline Registers aarch32_decode(const Aarch32Registers *raw) {
    const uint32_t *r = raw->r;
    /* A 32-bit tracer is given this layout even for a 64-bit thread. */
    if (!(r[AARCH32_CPSR] & AARCH32_MODE_BIT)) return (Registers){.number = -1};
    return (Registers){
        .word_size = sizeof *r,
        .is_entering = !r[AARCH32_IS_RETURNING],
        .number = (int32_t)r[AARCH32_NUMBER],
        .result = (int32_t)r[0],
        .arguments = {r[AARCH32_ORIGINAL_R0], r[1], r[2], r[3], r[4], r[5]},
        .keeps_first_argument = true,
        .stack_pointer = r[AARCH32_SP],
        .program_counter = r[AARCH32_PC],
    };
}

/* After sigreturn, the registers are those of an earlier call, which a handler did interrupt. Only
 * a 32-bit kernel from Linux 5.15 on always says which call was the last. */
static inline bool aarch32_was_last_call(pid_t tid, uint32_t number) {
    static Buffer call;
    return read_file(&call, "/proc/%d/syscall", tid) && strtoul(call.data, NULL, 10) == number;
}

/* The kernel has decided against a restart by now, so the thread is moved back to its svc
 * instruction. */
static inline bool aarch32_rewind_call(pid_t tid, Aarch32Registers *raw,
                                       const unsigned long *first_argument) {
    const uint32_t thumb_svc = 0xdf00, arm_svc = 0xef000000;
    uint32_t *r = raw->r;
    bool is_thumb = r[AARCH32_CPSR] & AARCH32_THUMB_BIT;
    uint32_t size = is_thumb ? 2 : 4;
    uint32_t instruction = 0;
    read_memory(tid, r[AARCH32_PC] - size, &instruction, size);
    if (instruction != (is_thumb ? thumb_svc : arm_svc)) return false;
    if (!first_argument && !aarch32_was_last_call(tid, r[AARCH32_NUMBER])) return false;
    r[0] = r[AARCH32_ORIGINAL_R0];
    r[AARCH32_PC] -= size;
    return true;
}
