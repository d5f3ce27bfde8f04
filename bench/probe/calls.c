#include "calls.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "architecture.h"

/* A call is in these classes, or is so only when one of its arguments passes a test. */
typedef struct {
    long number;
    unsigned classes;
    enum { ALWAYS, HAS_ANY, HAS_NONE, AT_MOST } test;
    int argument;
    uint32_t value;
} Rule;

#define RULE(number, classes, test, argument, value) {number, classes, test, argument, value}
#define CALL(name, classes) RULE(SYS_##name, classes, ALWAYS, 0, 0)
/* Not through CALL, which would expand a name that the C library defines as a macro. */
#define ROW(name, classes) RULE(SYS_##name, classes, ALWAYS, 0, 0),
#define OPEN(number, flags_argument)                                                               \
    RULE(number, CALL_OPENS, ALWAYS, 0, 0),                                                        \
        RULE(number, CALL_DROPS, HAS_ANY, flags_argument, O_TRUNC),                                \
        RULE(number, CALL_CREATES, HAS_ANY, flags_argument, O_WRONLY | O_RDWR | O_CREAT)
#define REMOVES (CALL_DROPS | CALL_CHANGES)

static const Rule rules[] = {
    RULE(SYS_write, CALL_PRINTS, AT_MOST, 0, STDERR_FILENO),
    RULE(SYS_writev, CALL_PRINTS, AT_MOST, 0, STDERR_FILENO),
    RULE(ARCH_MMAP, CALL_ALLOCATES, ALWAYS, 0, 0),
    RULE(ARCH_MMAP, CALL_RELEASES, HAS_ANY, 3, MAP_FIXED), /* which replaces whatever was there */
    RULE(ARCH_MMAP, CALL_MAPS, HAS_NONE, 3, MAP_ANONYMOUS),
    CALL(mremap, CALL_RELEASES | CALL_ALLOCATES),
    CALL(brk, CALL_RELEASES | CALL_ALLOCATES),
    CALL(munmap, CALL_RELEASES | CALL_WRITES),
    CALL(madvise, CALL_RELEASES),
    CALL(execve, CALL_RELEASES),
    CALL(execveat, CALL_RELEASES),
    CALL(fallocate, CALL_RELEASES),
    CALL(ftruncate, CALL_RELEASES),
    CALL(truncate, CALL_RELEASES | CALL_CHANGES),
    CALL(shmget, CALL_CREATES | CALL_CHANGES),
    CALL(shmat, CALL_ALLOCATES),
    CALL(shmdt, CALL_RELEASES),
    CALL(shmctl, CALL_DROPS),
    CALL(memfd_create, CALL_CREATES),
    OPEN(SYS_openat, 2),
    CALL(openat2, CALL_OPENS | CALL_CREATES | CALL_DROPS),
    CALL(close, CALL_DROPS),
    CALL(close_range, CALL_DROPS),
    CALL(dup3, CALL_DROPS),
    CALL(unlinkat, REMOVES),
#if defined(SYS_renameat)
    CALL(renameat, REMOVES | CALL_RENAMES),
#endif
    CALL(renameat2, REMOVES | CALL_RENAMES),
    CALL(linkat, CALL_CHANGES | CALL_RENAMES),
    CALL(read, CALL_READS),
    CALL(readv, CALL_READS),
    CALL(pread64, CALL_READS),
    CALL(preadv, CALL_READS),
    CALL(preadv2, CALL_READS),
    CALL(sendfile, CALL_READS | CALL_WRITES),
    CALL(splice, CALL_READS | CALL_WRITES),
    CALL(copy_file_range, CALL_READS | CALL_WRITES),
    CALL(write, CALL_WRITES),
    CALL(writev, CALL_WRITES),
    CALL(pwrite64, CALL_WRITES),
    CALL(pwritev, CALL_WRITES),
    CALL(pwritev2, CALL_WRITES),
    CALL(fsync, CALL_WRITES | CALL_SYNCS),
    CALL(fdatasync, CALL_WRITES | CALL_SYNCS),
    CALL(sync, CALL_WRITES),
    CALL(syncfs, CALL_WRITES),
    CALL(io_setup, CALL_WRITES),
    RULE(SYS_msync, CALL_WRITES, HAS_ANY, 2, MS_SYNC),
    RULE(SYS_mprotect, CALL_WRITES, HAS_ANY, 2, PROT_WRITE),
    RULE(ARCH_MMAP, CALL_WRITES, HAS_ANY, 3, MAP_SHARED),
#if defined(SYS_sync_file_range)
    CALL(sync_file_range, CALL_WRITES | CALL_SYNCS),
#else
    CALL(sync_file_range2, CALL_WRITES | CALL_SYNCS),
#endif
#if defined(SYS_sendfile64)
    CALL(sendfile64, CALL_WRITES),
#endif
    CALL(accept, CALL_RECEIVES),
    CALL(accept4, CALL_RECEIVES),
    CALL(recvfrom, CALL_RECEIVES),
    CALL(recvmsg, CALL_RECEIVES),
    CALL(mkdirat, CALL_CHANGES),
    CALL(mknodat, CALL_CHANGES),
    CALL(symlinkat, CALL_CHANGES),
    CALL(fchmod, CALL_CHANGES),
    CALL(fchmodat, CALL_CHANGES),
    CALL(fchown, CALL_CHANGES),
    CALL(fchownat, CALL_CHANGES),
    CALL(utimensat, CALL_CHANGES),
    CALL(setxattr, CALL_CHANGES),
    CALL(fsetxattr, CALL_CHANGES),
    CALL(socket, CALL_CHANGES),
    CALL(kill, CALL_CHANGES),
    CALL(pidfd_send_signal, CALL_CHANGES),
    CALL(msgget, CALL_CHANGES),
    CALL(semget, CALL_CHANGES),
    CALL(mq_open, CALL_CHANGES),
    CALL(mount, CALL_CHANGES),
    CALL(umount2, CALL_CHANGES),
    CALL(swapon, CALL_CHANGES),
    CALL(swapoff, CALL_CHANGES),
    CALL(init_module, CALL_CHANGES),
    CALL(finit_module, CALL_CHANGES),
    CALL(delete_module, CALL_CHANGES),
    CALL(reboot, CALL_CHANGES),
    CALL(syslog, CALL_CHANGES),
    CALL(sethostname, CALL_CHANGES),
    CALL(adjtimex, CALL_CHANGES),
    CALL(io_uring_setup, CALL_CHANGES | CALL_WRITES),
    CALL(bpf, CALL_CHANGES),
    CALL(ptrace, CALL_TRACES),
    RULE(SYS_clone, CALL_TRACES, HAS_ANY, 0, CLONE_UNTRACED),
#if defined(SYS_open) /* newer architectures have only the forms that end in "at" */
    OPEN(SYS_open, 1),
    CALL(creat, CALL_OPENS | CALL_CREATES | CALL_DROPS),
    CALL(dup2, CALL_DROPS),
    CALL(unlink, REMOVES),
    CALL(rename, REMOVES | CALL_RENAMES),
    CALL(link, CALL_CHANGES | CALL_RENAMES),
    CALL(mkdir, CALL_CHANGES),
    CALL(rmdir, CALL_CHANGES),
    CALL(mknod, CALL_CHANGES),
    CALL(symlink, CALL_CHANGES),
    CALL(chmod, CALL_CHANGES),
    CALL(chown, CALL_CHANGES),
    CALL(utimes, CALL_CHANGES),
#endif
    ARCH_CALLS(ROW) /* those of this architecture alone */
};

static struct {
    unsigned wanted; /* classes */
} job;

void calls_want(unsigned classes) { job.wanted |= classes | CALL_TRACES; }
unsigned calls_wanted(void) { return job.wanted; }
bool calls_are_observed(void) { return job.wanted & ~CALL_TRACES; }

/* The filter's instructions. A jump skips `yes` of them if its test holds, and `no` if not. */
enum { LONGEST_RULE = 5 };
enum { FOREIGN_MARK = 0x7f7f }; /* for the tracer; it is no exit status */
typedef struct sock_filter Instruction;
#define LOAD(offset) ((Instruction)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset))
#define JUMP(test, value, yes, no) ((Instruction)BPF_JUMP(BPF_JMP | (test) | BPF_K, value, yes, no))
#define RETURN(action) ((Instruction)BPF_STMT(BPF_RET | BPF_K, action))

/* Returns where the filter goes on. The call's number is in the accumulator before and after. */
static Instruction *add_rule(Instruction *next, const Rule *rule) {
    if (rule->test == ALWAYS) {
        *next++ = JUMP(BPF_JEQ, rule->number, 0, 1);
        *next++ = RETURN(SECCOMP_RET_TRACE);
        return next;
    }
    *next++ = JUMP(BPF_JEQ, rule->number, 0, LONGEST_RULE - 1);
    *next++ = LOAD(offsetof(struct seccomp_data, args) + sizeof(uint64_t) * rule->argument);
    if (rule->test == HAS_ANY) *next++ = JUMP(BPF_JSET, rule->value, 0, 1);
    if (rule->test == HAS_NONE) *next++ = JUMP(BPF_JSET, rule->value, 1, 0);
    if (rule->test == AT_MOST) *next++ = JUMP(BPF_JGT, rule->value, 1, 0);
    *next++ = RETURN(SECCOMP_RET_TRACE);
    *next++ = LOAD(offsetof(struct seccomp_data, nr));
    return next;
}

static Instruction *add_native_rules(Instruction *next) {
    for (const Rule *rule = rules; rule < rules + COUNT(rules); rule++)
        if (rule->classes & job.wanted) next = add_rule(next, rule);
    return next;
}

#if defined(ARCH_RUNS_AARCH32)
/* Each of an ARMv7 thread's calls gets the rules of the native call that it stands for. */
static Instruction *add_aarch32_rules(Instruction *next) {
    for (const Rule *rule = rules; rule < rules + COUNT(rules); rule++) {
        if (!(rule->classes & job.wanted)) continue;
        bool is_shared = rule->number >= AARCH32_SHARED_FROM && rule->number < AARCH32_ONLY;
        if (is_shared) next = add_rule(next, rule);
        for (long number = 0; number < AARCH32_SHARED_FROM; number++) {
            if (aarch32_native_number(number) != rule->number) continue;
            Rule own = *rule;
            own.number = number;
            if (aarch32_moves_flags(number)) own.test = ALWAYS;
            next = add_rule(next, &own);
        }
    }
    return next;
}
#endif

/* The part of the filter for one ABI. A call of any other goes on to the next part, with its ABI
 * still in the accumulator. */
static Instruction *add_abi(Instruction *next, uint32_t abi,
                            Instruction *(*add_rules)(Instruction *next)) {
    *next++ = JUMP(BPF_JEQ, abi, 1, 0);
    Instruction *leap = next++;
    *next++ = LOAD(offsetof(struct seccomp_data, nr));
    next = add_rules(next);
    *next++ = RETURN(SECCOMP_RET_ALLOW);
    *leap = JUMP(BPF_JA, next - leap - 1, 0, 0);
    return next;
}

bool calls_filter(void) {
    static Instruction filter[BPF_MAXINSNS];
    _Static_assert(COUNT(rules) * LONGEST_RULE * 4 < BPF_MAXINSNS, "two ABIs need room to spare");
    Instruction *next = filter;
    *next++ = LOAD(offsetof(struct seccomp_data, arch));
    next = add_abi(next, ARCH_AUDIT, add_native_rules);
#if defined(ARCH_RUNS_AARCH32)
    next = add_abi(next, AUDIT_ARCH_ARM, add_aarch32_rules);
#endif
    *next++ = RETURN(calls_are_observed() ? SECCOMP_RET_TRACE | FOREIGN_MARK : SECCOMP_RET_ALLOW);
    struct sock_fprog program = {next - filter, filter};
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) return true;
    /* Without CAP_SYS_ADMIN, the kernel first wants a promise that exec will gain no privileges. */
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

bool calls_stop_is_foreign(pid_t tid) {
    unsigned long mark = 0;
#if defined(ARCH_MIXES_ABIS)
    ptrace(PTRACE_GETEVENTMSG, tid, 0, &mark);
#endif
    (void)tid;
    return mark == FOREIGN_MARK;
}

static bool applies(const Rule *rule, const Registers *call) {
    uint32_t argument = call->arguments[rule->argument];
    if (rule->test == HAS_ANY) return argument & rule->value;
    if (rule->test == HAS_NONE) return !(argument & rule->value);
    return rule->test == ALWAYS || argument <= rule->value;
}

unsigned calls_classes_of(const Registers *call) {
    unsigned classes = 0;
    for (const Rule *rule = rules; rule < rules + COUNT(rules); rule++)
        if (rule->number == call->number && applies(rule, call)) classes |= rule->classes;
    return classes;
}

/* openat2 and clone3 take a structure that begins with their flags. */
static uint64_t flags_at(pid_t tid, unsigned long address) {
    uint64_t flags = 0;
    read_memory(tid, address, &flags, sizeof flags);
    return flags;
}

int calls_open_flags(pid_t tid, const Registers *call) {
    if (call->number == SYS_openat) return call->arguments[2];
    if (call->number == SYS_openat2) return flags_at(tid, call->arguments[2]);
#if defined(SYS_open)
    if (call->number == SYS_open) return call->arguments[1];
#endif
    return O_WRONLY | O_CREAT | O_TRUNC;
}

bool calls_share_memory(pid_t tid, const Registers *call) {
    if (call->number == SYS_clone) return call->arguments[0] & CLONE_VM;
    return call->number == SYS_clone3 && flags_at(tid, call->arguments[0]) & CLONE_VM;
}
