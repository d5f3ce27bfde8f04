#include "registers.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#if defined(__arm__)
enum {
    NUMBER = 7,
    DIRECTION = 12,
    STACK = 13,
    COUNTER = 15,
    STATE = 16,
    FIRST_ARGUMENT = 17,
    THUMB = 0x20
};
typedef struct user_regs Raw;

static Registers decode(const Raw *raw) {
    const unsigned long *r = raw->uregs;
    return (Registers){
        true,     !r[DIRECTION], r[NUMBER], r[0], {r[FIRST_ARGUMENT], r[1], r[2], r[3], r[4], r[5]},
        r[STACK], r[COUNTER],    false,
    };
}

/* The kernel has decided against a restart by now, so the thread is moved back to its svc
 * instruction. */
static bool rewind_call(pid_t tid, Raw *raw) {
    static Buffer call;
    unsigned long *r = raw->uregs;
    uint32_t size = r[STATE] & THUMB ? 2 : 4, instruction = 0;
    memory_of(tid, r[COUNTER] - size, &instruction, size);
    if (instruction != (size == 2 ? 0xdf00 : 0xef000000)) return false;
    /* After sigreturn, these registers are those of an earlier call, which a handler did interrupt.
     */
    if (!read_file(&call, "/proc/%d/syscall", tid) || strtoul(call.data, NULL, 10) != r[NUMBER])
        return false;
    r[0] = r[FIRST_ARGUMENT];
    r[COUNTER] -= size;
    return true;
}
#elif defined(__aarch64__)
enum { DIRECTION = 7, NUMBER = 8 };
typedef struct user_regs_struct Raw;

static Registers decode(const Raw *raw) {
    const unsigned long long *x = raw->regs;
    return (Registers){
        true,    !x[DIRECTION], x[NUMBER], x[0], {x[0], x[1], x[2], x[3], x[4], x[5]},
        raw->sp, raw->pc,       false,
    };
}

/* The result has replaced the first argument, and the kernel shows it nowhere else. */
static bool rewind_call(pid_t tid, Raw *raw) {
    (void)tid, (void)raw;
    return false;
}
#elif defined(__x86_64__)
enum { RESTART_UNLESS_HANDLED = 514 }; /* the kernel's ERESTARTNOHAND */
typedef struct user_regs_struct Raw;

static Registers decode(const Raw *r) {
    return (Registers){
        true,
        (long)r->rax == -ENOSYS,
        r->orig_rax,
        r->rax,
        {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9},
        r->rsp,
        r->rip,
        false,
    };
}

static bool rewind_call(pid_t tid, Raw *raw) {
    (void)tid;
    raw->rax = -RESTART_UNLESS_HANDLED;
    return (long)raw->orig_rax >= 0;
}
#else
#error "the probe does not know this architecture's registers"
#endif

static bool transfer(int request, pid_t tid, Raw *raw) {
    struct iovec set = {raw, sizeof *raw};
    return ptrace(request, tid, NT_PRSTATUS, &set) == 0 && set.iov_len == sizeof *raw;
}

Registers registers_read(pid_t tid) {
    Raw raw;
    errno = 0;
    if (transfer(PTRACE_GETREGSET, tid, &raw)) return decode(&raw);
    return (Registers){.number = -1, .was_killed = errno == ESRCH};
}

void registers_repeat_interrupted_call(pid_t tid) {
    Raw raw;
    if (transfer(PTRACE_GETREGSET, tid, &raw) && decode(&raw).result == -EINTR &&
        rewind_call(tid, &raw))
        transfer(PTRACE_SETREGSET, tid, &raw);
}

size_t memory_of(pid_t tid, uint64_t address, void *into, size_t size) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return 0;
    ssize_t got = pread(fd, into, size, address);
    close(fd);
    return got < 0 ? 0 : got;
}
