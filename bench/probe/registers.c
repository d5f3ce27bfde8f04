#include "registers.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "architecture.h"

static bool transfer(int request, pid_t tid, RawRegisters *raw) {
    struct iovec set = {raw, sizeof *raw};
    return ptrace(request, tid, NT_PRSTATUS, &set) == 0 && set.iov_len == sizeof *raw;
}

Registers registers_read(pid_t tid) {
    RawRegisters raw;
    errno = 0;
    if (transfer(PTRACE_GETREGSET, tid, &raw)) return arch_decode(&raw);
    return (Registers){.number = -1, .was_killed = errno == ESRCH};
}

bool registers_read_set(pid_t tid, int type, RegisterSet *set) {
    struct iovec place = {set->bytes, sizeof set->bytes};
    set->size = ptrace(PTRACE_GETREGSET, tid, type, &place) ? 0 : place.iov_len;
    return set->size;
}

Registers registers_decode(const RegisterSet *set) {
    RawRegisters raw;
    if (set->size != sizeof raw) return (Registers){.number = -1};
    memcpy(&raw, set->bytes, sizeof raw);
    return arch_decode(&raw);
}

static void repeat(pid_t tid, const unsigned long *first_argument) {
    RawRegisters raw;
    if (!transfer(PTRACE_GETREGSET, tid, &raw) || arch_decode(&raw).result != -EINTR) return;
    if (arch_rewind_call(tid, &raw, first_argument)) transfer(PTRACE_SETREGSET, tid, &raw);
}

void registers_repeat_interrupted_call(pid_t tid) { repeat(tid, NULL); }
void registers_repeat_call(pid_t tid, unsigned long first_argument) {
    repeat(tid, &first_argument);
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
