/* All that the probe knows of each architecture. Each has a header of its own, which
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
 *   ARCH_FRAME_PC              in a signal's frame, how many words after the stack pointer the
 *                              program counter is saved
 *   RawRegisters               what PTRACE_GETREGSET gives for NT_PRSTATUS
 *   arch_decode                makes Registers of those
 *   arch_rewind_call           changes them so that an interrupted call is made again, if it can
 *   arch_misaligned_load       a load that its kernel would fix up, if it has one
 *
 * It may also define these:
 *
 *   ARCH_RUNS_AARCH32          its kernel may run ARMv7 threads, and the probe follows those too
 *   ARCH_MIXES_ABIS            a native thread can make the system calls of another ABI
 *   ARCH_COMPLETE(tid, regs)   adds to a stopped thread's Registers what NT_PRSTATUS lacks */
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
#include "architecture_arm.h"
#elif defined(__aarch64__)
#include "architecture_aarch64.h"
#elif defined(__x86_64__)
#include "architecture_x86_64.h"
#elif defined(__riscv) && __riscv_xlen == 64
#include "architecture_riscv64.h"
#else
#error "the probe does not know this architecture; describe it in architecture.h"
#endif

#if !defined(ARCH_COMPLETE)
#define ARCH_COMPLETE(tid, registers)
#endif
