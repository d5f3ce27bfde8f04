/* The system calls of an ARMv7 thread, put in the terms of the aarch64 kernel that it runs under.
 * The rest of the probe then need know only one set of calls. */
#pragma once
#include <fcntl.h>

enum { AARCH32_SHARED_FROM = 424 }; /* later calls have one number on every architecture */
enum { AARCH32_ONLY = 0x1000 };     /* is added to the number of a call that aarch64 lacks */
/* Its offset has 64 bits, where that of the same thread's sendfile has 32. */
#define SYS_sendfile64 (AARCH32_ONLY + 239)

/* By ARMv7's number: aarch64's call of the same name, or else the one that took its place. */
/* clang-format off */
static const uint16_t aarch32_calls[AARCH32_SHARED_FROM] = {
    [0] = SYS_restart_syscall, [1] = SYS_exit, [3] = SYS_read, [4] = SYS_write, [6] = SYS_close,
    [11] = SYS_execve, [12] = SYS_chdir, [19] = SYS_lseek, [20] = SYS_getpid, [21] = SYS_mount,
    [23] = SYS_setuid, [24] = SYS_getuid, [26] = SYS_ptrace, [36] = SYS_sync, [37] = SYS_kill,
    [41] = SYS_dup, [43] = SYS_times, [45] = SYS_brk, [46] = SYS_setgid, [47] = SYS_getgid,
    [49] = SYS_geteuid, [50] = SYS_getegid, [51] = SYS_acct, [52] = SYS_umount2, [54] = SYS_ioctl,
    [55] = SYS_fcntl, [57] = SYS_setpgid, [60] = SYS_umask, [61] = SYS_chroot, [64] = SYS_getppid,
    [66] = SYS_setsid, [70] = SYS_setreuid, [71] = SYS_setregid, [74] = SYS_sethostname,
    [75] = SYS_setrlimit, [77] = SYS_getrusage, [80] = SYS_getgroups, [81] = SYS_setgroups,
    [87] = SYS_swapon, [88] = SYS_reboot, [91] = SYS_munmap, [92] = SYS_truncate,
    [93] = SYS_ftruncate, [94] = SYS_fchmod, [95] = SYS_fchown, [96] = SYS_getpriority,
    [97] = SYS_setpriority, [99] = SYS_statfs, [100] = SYS_fstatfs, [103] = SYS_syslog,
    [104] = SYS_setitimer, [105] = SYS_getitimer, [108] = SYS_fstat, [111] = SYS_vhangup,
    [114] = SYS_wait4, [115] = SYS_swapoff, [116] = SYS_sysinfo, [118] = SYS_fsync,
    [120] = SYS_clone, [121] = SYS_setdomainname, [122] = SYS_uname, [124] = SYS_adjtimex,
    [125] = SYS_mprotect, [128] = SYS_init_module, [129] = SYS_delete_module,
    [131] = SYS_quotactl, [132] = SYS_getpgid, [133] = SYS_fchdir, [136] = SYS_personality,
    [138] = SYS_setfsuid, [139] = SYS_setfsgid, [143] = SYS_flock, [144] = SYS_msync,
    [145] = SYS_readv, [146] = SYS_writev, [147] = SYS_getsid, [148] = SYS_fdatasync,
    [150] = SYS_mlock, [151] = SYS_munlock, [152] = SYS_mlockall, [153] = SYS_munlockall,
    [154] = SYS_sched_setparam, [155] = SYS_sched_getparam, [156] = SYS_sched_setscheduler,
    [157] = SYS_sched_getscheduler, [158] = SYS_sched_yield, [159] = SYS_sched_get_priority_max,
    [160] = SYS_sched_get_priority_min, [161] = SYS_sched_rr_get_interval,
    [162] = SYS_nanosleep, [163] = SYS_mremap, [164] = SYS_setresuid, [165] = SYS_getresuid,
    [169] = SYS_nfsservctl, [170] = SYS_setresgid, [171] = SYS_getresgid, [172] = SYS_prctl,
    [173] = SYS_rt_sigreturn, [174] = SYS_rt_sigaction, [175] = SYS_rt_sigprocmask,
    [176] = SYS_rt_sigpending, [177] = SYS_rt_sigtimedwait, [178] = SYS_rt_sigqueueinfo,
    [179] = SYS_rt_sigsuspend, [180] = SYS_pread64, [181] = SYS_pwrite64, [183] = SYS_getcwd,
    [184] = SYS_capget, [185] = SYS_capset, [186] = SYS_sigaltstack, [187] = SYS_sendfile,
    [217] = SYS_getdents64, [218] = SYS_pivot_root, [219] = SYS_mincore, [220] = SYS_madvise,
    [224] = SYS_gettid, [225] = SYS_readahead, [226] = SYS_setxattr, [227] = SYS_lsetxattr,
    [228] = SYS_fsetxattr, [229] = SYS_getxattr, [230] = SYS_lgetxattr, [231] = SYS_fgetxattr,
    [232] = SYS_listxattr, [233] = SYS_llistxattr, [234] = SYS_flistxattr,
    [235] = SYS_removexattr, [236] = SYS_lremovexattr, [237] = SYS_fremovexattr,
    [238] = SYS_tkill, [240] = SYS_futex, [241] = SYS_sched_setaffinity,
    [242] = SYS_sched_getaffinity, [243] = SYS_io_setup, [244] = SYS_io_destroy,
    [245] = SYS_io_getevents, [246] = SYS_io_submit, [247] = SYS_io_cancel,
    [248] = SYS_exit_group, [249] = SYS_lookup_dcookie, [251] = SYS_epoll_ctl,
    [253] = SYS_remap_file_pages, [256] = SYS_set_tid_address, [257] = SYS_timer_create,
    [260] = SYS_timer_getoverrun, [261] = SYS_timer_delete, [268] = SYS_tgkill,
    [274] = SYS_mq_open, [275] = SYS_mq_unlink, [276] = SYS_mq_timedsend,
    [277] = SYS_mq_timedreceive, [278] = SYS_mq_notify, [279] = SYS_mq_getsetattr,
    [280] = SYS_waitid, [281] = SYS_socket, [282] = SYS_bind, [283] = SYS_connect,
    [284] = SYS_listen, [285] = SYS_accept, [286] = SYS_getsockname, [287] = SYS_getpeername,
    [288] = SYS_socketpair, [290] = SYS_sendto, [292] = SYS_recvfrom, [293] = SYS_shutdown,
    [294] = SYS_setsockopt, [295] = SYS_getsockopt, [296] = SYS_sendmsg, [297] = SYS_recvmsg,
    [298] = SYS_semop, [299] = SYS_semget, [300] = SYS_semctl, [301] = SYS_msgsnd,
    [302] = SYS_msgrcv, [303] = SYS_msgget, [304] = SYS_msgctl, [305] = SYS_shmat,
    [306] = SYS_shmdt, [307] = SYS_shmget, [308] = SYS_shmctl, [309] = SYS_add_key,
    [310] = SYS_request_key, [311] = SYS_keyctl, [312] = SYS_semtimedop, [314] = SYS_ioprio_set,
    [315] = SYS_ioprio_get, [317] = SYS_inotify_add_watch, [318] = SYS_inotify_rm_watch,
    [319] = SYS_mbind, [320] = SYS_get_mempolicy, [321] = SYS_set_mempolicy, [322] = SYS_openat,
    [323] = SYS_mkdirat, [324] = SYS_mknodat, [325] = SYS_fchownat, [328] = SYS_unlinkat,
    [329] = SYS_renameat, [330] = SYS_linkat, [331] = SYS_symlinkat, [332] = SYS_readlinkat,
    [333] = SYS_fchmodat, [334] = SYS_faccessat, [335] = SYS_pselect6, [336] = SYS_ppoll,
    [337] = SYS_unshare, [338] = SYS_set_robust_list, [339] = SYS_get_robust_list,
    [340] = SYS_splice, [342] = SYS_tee, [343] = SYS_vmsplice, [344] = SYS_move_pages,
    [345] = SYS_getcpu, [346] = SYS_epoll_pwait, [347] = SYS_kexec_load, [348] = SYS_utimensat,
    [350] = SYS_timerfd_create, [352] = SYS_fallocate, [355] = SYS_signalfd4,
    [356] = SYS_eventfd2, [357] = SYS_epoll_create1, [358] = SYS_dup3, [359] = SYS_pipe2,
    [360] = SYS_inotify_init1, [361] = SYS_preadv, [362] = SYS_pwritev,
    [363] = SYS_rt_tgsigqueueinfo, [364] = SYS_perf_event_open, [365] = SYS_recvmmsg,
    [366] = SYS_accept4, [367] = SYS_fanotify_init, [368] = SYS_fanotify_mark,
    [369] = SYS_prlimit64, [370] = SYS_name_to_handle_at, [371] = SYS_open_by_handle_at,
    [372] = SYS_clock_adjtime, [373] = SYS_syncfs, [374] = SYS_sendmmsg, [375] = SYS_setns,
    [376] = SYS_process_vm_readv, [377] = SYS_process_vm_writev, [378] = SYS_kcmp,
    [379] = SYS_finit_module, [380] = SYS_sched_setattr, [381] = SYS_sched_getattr,
    [382] = SYS_renameat2, [383] = SYS_seccomp, [384] = SYS_getrandom, [385] = SYS_memfd_create,
    [386] = SYS_bpf, [387] = SYS_execveat, [388] = SYS_userfaultfd, [389] = SYS_membarrier,
    [390] = SYS_mlock2, [391] = SYS_copy_file_range, [392] = SYS_preadv2, [393] = SYS_pwritev2,
    [394] = SYS_pkey_mprotect, [395] = SYS_pkey_alloc, [396] = SYS_pkey_free, [397] = SYS_statx,
    [398] = SYS_rseq, [399] = SYS_io_pgetevents, [400] = SYS_migrate_pages,
    [401] = SYS_kexec_file_load,

    [5] = SYS_openat, /* open */
    [8] = SYS_openat, /* creat */
    [9] = SYS_linkat, /* link */
    [10] = SYS_unlinkat, /* unlink */
    [14] = SYS_mknodat, /* mknod */
    [15] = SYS_fchmodat, /* chmod */
    [29] = SYS_rt_sigsuspend, /* pause */
    [38] = SYS_renameat, /* rename */
    [39] = SYS_mkdirat, /* mkdir */
    [40] = SYS_unlinkat, /* rmdir */
    [63] = SYS_dup3, /* dup2 */
    [79] = SYS_settimeofday, /* settimeofday_time32 */
    [83] = SYS_symlinkat, /* symlink */
    [119] = SYS_rt_sigreturn, /* sigreturn */
    [142] = SYS_pselect6, /* _newselect */
    [168] = SYS_ppoll, /* poll */
    [182] = SYS_fchownat, /* chown */
    [192] = SYS_mmap, /* mmap2 */
    [193] = SYS_truncate, /* truncate64 */
    [194] = SYS_ftruncate, /* ftruncate64 */
    [207] = SYS_fchown, /* fchown32 */
    [212] = SYS_fchownat, /* chown32 */
    [239] = SYS_sendfile64, /* sendfile64 */
    [252] = SYS_epoll_pwait, /* epoll_wait */
    [262] = SYS_clock_settime, /* clock_settime32 */
    [269] = SYS_utimensat, /* utimes */
    [291] = SYS_recvfrom, /* recv */
    [341] = SYS_sync_file_range, /* sync_file_range2 */
    [404] = SYS_clock_settime, /* clock_settime64 */
    [412] = SYS_utimensat, /* utimensat_time64 */
    [413] = SYS_pselect6, /* pselect6_time64 */
    [414] = SYS_ppoll, /* ppoll_time64 */
    [421] = SYS_rt_sigtimedwait, /* rt_sigtimedwait_time64 */
    [422] = SYS_futex, /* futex_time64 */
};
/* clang-format on */

enum { AARCH32_OPEN = 5, AARCH32_CREAT = 8 };

static inline long aarch32_native_number(long number) {
    if (number < 0 || number >= AARCH32_SHARED_FROM) return number;
    enum { AARCH32_IO_SETUP = 243 }; /* which is aarch64's call 0 */
    bool is_listed = aarch32_calls[number] || number == AARCH32_IO_SETUP;
    return is_listed ? aarch32_calls[number] : AARCH32_ONLY + number;
}

/* Whether its flags are in another argument than those of its native call. */
static inline bool aarch32_moves_flags(long number) {
    return number == AARCH32_OPEN || number == AARCH32_CREAT;
}

/* Of a call that takes another's place, only the arguments that the probe reads are put right. */
static inline void aarch32_make_native(Registers *call) {
    enum { MMAP2_UNIT = 4096 };
    unsigned long *argument = call->arguments;
    if (call->number == AARCH32_OPEN) argument[2] = argument[1];
    if (call->number == AARCH32_CREAT) argument[2] = O_WRONLY | O_CREAT | O_TRUNC;
    call->number = aarch32_native_number(call->number);
    switch (call->number) {
    case SYS_mmap:
        argument[5] *= MMAP2_UNIT;
        break;
    case SYS_pread64:
    case SYS_pwrite64: /* a 64-bit argument begins in an even register */
        argument[3] = argument[4] | argument[5] << 32;
        break;
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_pwritev:
    case SYS_pwritev2:
        argument[3] |= argument[4] << 32;
        break;
    }
}
