/* A shell on a pseudo-terminal, for `hilbench shell`. */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "requests.h"

static pid_t shell;
static int master = -1;

void terminal_close(void) {
    if (master >= 0) close(master); /* which hangs up on whatever runs in the foreground */
    if (shell > 0) {
        kill(shell, SIGKILL);
        waitpid(shell, NULL, 0);
    }
    master = -1;
    shell = 0;
}

Error terminal_open(Words *arguments, Buffer *reply) {
    (void)reply;
    terminal_close();
    if ((shell = forkpty(&master, NULL, NULL, NULL)) < 0)
        return system_failure("cannot open a terminal");
    if (!shell) {
        signal(SIGPIPE, SIG_DFL);
        setenv("TERM", take_text(arguments), 1);
        execlp("sh", "sh", "-i", NULL);
        _exit(127);
    }
    fcntl(master, F_SETFL, O_NONBLOCK);
    return NULL;
}

/* Takes the window's size and keys. Replies with how many keys it took, the output, and the exit
 * code if it ended. */
Error terminal_type(Words *arguments, Buffer *reply) {
    static char output[16 << 10];
    if (shell <= 0) return failure("no terminal is open");
    struct winsize window = {0};
    window.ws_col = take_number(arguments);
    window.ws_row = take_number(arguments);
    ioctl(master, TIOCSWINSZ, &window);
    Words keys = take(arguments);
    ssize_t taken = write(master, keys.data, keys.size);
    poll(&(struct pollfd){master, POLLIN, 0}, 1, 10);
    ssize_t got = read(master, output, sizeof output);
    put_number(reply, taken < 0 ? 0 : taken);
    put_bytes(reply, output, got < 0 ? 0 : got);
    int status;
    if (got <= 0 && waitpid(shell, &status, WNOHANG) == shell) {
        shell = 0;
        put_number(reply, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
    return NULL;
}
