#include "calls.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#if defined(__arm__)
enum { NATIVE = AUDIT_ARCH_ARM, MMAP = SYS_mmap2, TRUNCATE = SYS_truncate64, FTRUNCATE = SYS_ftruncate64 };
#elif defined(__aarch64__)
enum { NATIVE = AUDIT_ARCH_AARCH64, MMAP = SYS_mmap, TRUNCATE = SYS_truncate, FTRUNCATE = SYS_ftruncate };
#else
enum { NATIVE = AUDIT_ARCH_X86_64, MMAP = SYS_mmap, TRUNCATE = SYS_truncate, FTRUNCATE = SYS_ftruncate };
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skip) BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, skip)
#define HALT(why) BPF_STMT(BPF_RET | BPF_K, wanted & (why) ? SECCOMP_RET_TRACE | (wanted & (why)) : SECCOMP_RET_ALLOW)
#define HALT_AT(call, why) UNLESS(BPF_JEQ, call, 1), HALT(why)

bool trace_calls(unsigned wanted) {
    struct sock_filter filter[] = {
        /* A 32-bit subject on a 64-bit kernel numbers its calls differently, so it stops at all of them. */
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE, 1, 0),
        HALT(CALL_RELEASES),
        LOAD(nr),
        HALT_AT(SYS_mremap, CALL_RELEASES | CALL_ALLOCATES),
        HALT_AT(SYS_brk, CALL_RELEASES | CALL_ALLOCATES),
        HALT_AT(SYS_shmat, CALL_ALLOCATES),
        HALT_AT(SYS_munmap, CALL_RELEASES),
        HALT_AT(SYS_madvise, CALL_RELEASES),
        HALT_AT(SYS_shmdt, CALL_RELEASES),
        HALT_AT(SYS_execve, CALL_RELEASES),
        HALT_AT(SYS_execveat, CALL_RELEASES),
        HALT_AT(SYS_fallocate, CALL_RELEASES),
        HALT_AT(SYS_truncate, CALL_RELEASES),
        HALT_AT(SYS_ftruncate, CALL_RELEASES),
        HALT_AT(TRUNCATE, CALL_RELEASES),
        HALT_AT(FTRUNCATE, CALL_RELEASES),
        HALT_AT(SYS_write, CALL_PRINTS),
        HALT_AT(SYS_writev, CALL_PRINTS),
        /* A fixed mapping replaces whatever was there. */
        UNLESS(BPF_JEQ, MMAP, 4),
        LOAD(args[3]),
        UNLESS(BPF_JSET, MAP_FIXED, 1),
        HALT(CALL_RELEASES | CALL_ALLOCATES),
        HALT(CALL_ALLOCATES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT(filter), filter};
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) return true;
    /* Without CAP_SYS_ADMIN, the kernel first wants a promise that exec will gain no privileges. */
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
