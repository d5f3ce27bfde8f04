/* A shell on a pseudo-terminal, for `hilbench shell`. */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "requests.h"

enum { OUTPUT_WAIT_MS = 10, EXIT_NO_EXEC = 127, EXIT_BY_SIGNAL = 128 };

static struct {
    pid_t shell; /* or 0 */
    int master;
} terminal = {.master = -1};

void terminal_close(void) {
    /* This hangs up on whatever runs in the foreground. */
    if (terminal.master >= 0) close(terminal.master);
    if (terminal.shell > 0) {
        kill(terminal.shell, SIGKILL);
        waitpid(terminal.shell, NULL, 0);
    }
    terminal.master = -1;
    terminal.shell = 0;
}

Error terminal_open(Words *arguments, Buffer *reply) {
    (void)reply;
    terminal_close();
    terminal.shell = forkpty(&terminal.master, NULL, NULL, NULL);
    if (terminal.shell < 0) return system_failure("cannot open a terminal");
    if (!terminal.shell) {
        signal(SIGPIPE, SIG_DFL);
        setenv("TERM", take_text(arguments), 1);
        execlp("sh", "sh", "-i", NULL);
        _exit(EXIT_NO_EXEC);
    }
    fcntl(terminal.master, F_SETFL, O_NONBLOCK);
    return NULL;
}

/* Takes the window's size and keys. Replies with how many keys it took, the output, and the exit
 * code if it ended. */
Error terminal_type(Words *arguments, Buffer *reply) {
    static char output[16 << 10];
    if (terminal.shell <= 0) return failure("no terminal is open");
    struct winsize window = {0};
    window.ws_col = take_number(arguments);
    window.ws_row = take_number(arguments);
    ioctl(terminal.master, TIOCSWINSZ, &window);
    Words keys = take_word(arguments);
    ssize_t typed = write(terminal.master, keys.data, keys.size);
    poll_one(terminal.master, POLLIN, OUTPUT_WAIT_MS);
    ssize_t shown = read(terminal.master, output, sizeof output);
    put_number(reply, larger(typed, 0));
    put_bytes(reply, output, larger(shown, 0));
    int status;
    if (shown <= 0 && waitpid(terminal.shell, &status, WNOHANG) == terminal.shell) {
        terminal.shell = 0;
        put_number(reply,
                   WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_BY_SIGNAL + WTERMSIG(status));
    }
    return NULL;
}
