/* Runs a program for which some system calls fail, as they do for all its descendants.
 *
 *   confine vsock|link PROGRAM [ARGUMENT...]
 *
 * vsock: adbd listens on vsock too, which leads out of a network namespace to a virtual machine's
 * host. link: Android's SELinux lets the shell make no hard links. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_link
#define SYS_link SYS_linkat
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, if_not) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, if_not)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define PROGRAM(filter) ((struct sock_fprog){sizeof filter / sizeof *filter, filter})

static struct sock_filter no_vsock[] = {
    LOAD(nr), SKIP(SYS_socket, 0, 3), LOAD(args[0]), SKIP(AF_VSOCK, 0, 1), FAIL(EAFNOSUPPORT),
    ALLOW,
};
static struct sock_filter no_link[] = {
    LOAD(nr), SKIP(SYS_link, 1, 0), SKIP(SYS_linkat, 0, 1), FAIL(EACCES), ALLOW,
};

int main(int count, char **arguments) {
    if (count < 3) return 2;
    struct sock_fprog program = strcmp(arguments[1], "link") ? PROGRAM(no_vsock) : PROGRAM(no_link);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execvp(arguments[2], arguments + 2);
    perror("confine");
    return 1;
}
