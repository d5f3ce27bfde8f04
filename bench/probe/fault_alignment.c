/* Misaligned accesses that the ARMv7 kernel would fix up in silence get SIGBUS instead, for the
 * whole board. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "architecture.h"
#include "events.h"
#include "step.h"
#include "undo.h"

#define MODE_FILE "/proc/cpu/alignment"
#define WARN_AND_SIGNAL "5"

/* Emulators differ in which accesses they check, so the mode alone proves nothing. */
static bool misaligned_load_dies(void) {
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        arch_misaligned_load();
        _exit(0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child) return false;
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS;
}

static Error make_alignment_strict(Words *arguments) {
    (void)arguments;
    static Buffer text;
    if (!read_file(&text, MODE_FILE))
        return unable(failure("only a 32-bit ARM kernel has " MODE_FILE));
    char before[24];
    snprintf(before, sizeof before, "%d", (int)sum_field(text.data, "User faults:"));
    Error error = undo_later_write(MODE_FILE, before);
    if (error) return error;
    if (!write_file(MODE_FILE, WARN_AND_SIGNAL))
        return unable(system_failure("cannot write " MODE_FILE));
    if (!misaligned_load_dies())
        return unable(failure("a misaligned load raises no SIGBUS here, even in strict mode"));
    event("armed");
    return NULL;
}
STEP("strict-alignment", make_alignment_strict, "");
