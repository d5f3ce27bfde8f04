#include "registers.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "architecture.h"

/* An NT_PRSTATUS set. Its size tells which of these it is. */
typedef union {
    RawRegisters native;
#if defined(ARCH_RUNS_AARCH32)
    Aarch32Registers aarch32;
#endif
} AnyRegisters;

/* Returns the size, or 0. */
static size_t fetch(pid_t tid, AnyRegisters *raw) {
    struct iovec set = {raw, sizeof *raw};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) ? 0 : set.iov_len;
}

static Registers decode(const AnyRegisters *raw, size_t size) {
    if (size == sizeof raw->native) return arch_decode(&raw->native);
#if defined(ARCH_RUNS_AARCH32)
    if (size == sizeof raw->aarch32) {
        Registers registers = aarch32_decode(&raw->aarch32);
        aarch32_make_native(&registers);
        return registers;
    }
#endif
    return (Registers){.number = -1};
}

static bool rewind_call(pid_t tid, AnyRegisters *raw, size_t size,
                        const unsigned long *first_argument) {
#if defined(ARCH_RUNS_AARCH32)
    if (size == sizeof raw->aarch32) return aarch32_rewind_call(tid, &raw->aarch32, first_argument);
#endif
    return size == sizeof raw->native && arch_rewind_call(tid, &raw->native, first_argument);
}

Registers registers_read(pid_t tid) {
    AnyRegisters raw;
    size_t size = fetch(tid, &raw);
    if (!size) return (Registers){.number = -1, .was_killed = errno == ESRCH};
    Registers registers = decode(&raw, size);
    ARCH_COMPLETE(tid, &registers);
    return registers;
}

bool registers_read_set(pid_t tid, int type, RegisterSet *set) {
    struct iovec place = {set->bytes, sizeof set->bytes};
    set->size = ptrace(PTRACE_GETREGSET, tid, type, &place) ? 0 : place.iov_len;
    return set->size;
}

Registers registers_decode(const RegisterSet *set) {
    AnyRegisters raw;
    memcpy(&raw, set->bytes, sizeof raw);
    return decode(&raw, set->size);
}

int registers_frame_pc(const Registers *registers) {
#if defined(ARCH_RUNS_AARCH32)
    if (registers->word_size == sizeof(uint32_t)) return AARCH32_FRAME_PC;
#endif
    (void)registers;
    return ARCH_FRAME_PC;
}

static void repeat(pid_t tid, const unsigned long *first_argument, bool may_follow_handler) {
    AnyRegisters raw;
    size_t size = fetch(tid, &raw);
    Registers call = decode(&raw, size);
    if (call.result != -EINTR) return;
    ARCH_COMPLETE(tid, &call);
    if (!may_follow_handler && call.keeps_first_argument) first_argument = &call.arguments[0];
    if (rewind_call(tid, &raw, size, first_argument))
        ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){&raw, size});
}

void registers_repeat_interrupted_call(pid_t tid, bool has_run_handler) {
    repeat(tid, NULL, has_run_handler);
}

void registers_repeat_call(pid_t tid, unsigned long first_argument) {
    repeat(tid, &first_argument, false);
}

size_t read_memory(pid_t tid, uint64_t address, void *into, size_t size) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return 0;
    ssize_t size_read = pread(fd, into, size, address);
    close(fd);
    return size_read < 0 ? 0 : size_read;
}

uint64_t word_at(const void *words, size_t index, size_t word_size) {
    if (word_size == sizeof(uint32_t)) return ((const uint32_t *)words)[index];
    return ((const uint64_t *)words)[index];
}
