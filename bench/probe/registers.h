/* Reads a stopped thread's registers and memory, in the same form on every architecture. */
#pragma once
#include <sys/types.h>

#include "base.h"

typedef struct {
    /* In bytes. If it is 0, the thread is of an ABI that the probe cannot follow (abi.h), and
     * nothing below is filled in. */
    size_t word_size;
    bool is_entering;           /* at a system call stop: before the call, and not after it */
    long number, result;        /* of that call, which is numbered as the probe's own are */
    unsigned long arguments[6]; /* only before the call */
    bool keeps_first_argument;  /* or after it too */
    uintptr_t stack_pointer, program_counter;
    bool was_killed; /* since it stopped, so that nothing else is filled in */
} Registers;

/* Registers as the kernel gives them, for the host to decode. */
typedef struct {
    _Alignas(16) char bytes[544];
    size_t size; /* 0 if they could not be read */
} RegisterSet;

Registers registers_read(pid_t tid);
/* `type` is an ELF note's, such as NT_PRSTATUS. False if the thread is not stopped. */
bool registers_read_set(pid_t tid, int type, RegisterSet *set);
/* Of an NT_PRSTATUS set. */
Registers registers_decode(const RegisterSet *set);
/* In the frame of a signal to that thread, how many words after the stack pointer the program
 * counter is saved. */
int registers_frame_pc(const Registers *registers);
/* At a signal's stop: if the signal broke off a system call with EINTR, the thread will make that
 * call again. One that has run a handler may have just come back from it, to an EINTR that is due.
 */
void registers_repeat_interrupted_call(pid_t tid, bool has_run_handler);
/* The same, for a call whose first argument is known. That works on every architecture. */
void registers_repeat_call(pid_t tid, unsigned long first_argument);

/* Returns how many bytes it got. */
size_t read_memory(pid_t tid, uint64_t address, void *into, size_t size);
/* One word of such memory. */
uint64_t word_at(const void *words, size_t index, size_t word_size);
