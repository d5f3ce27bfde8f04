/* The probe: stays on the target, and does there what the host asks over standard input and output. */
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "link.h"
#include "requests.h"

static void clean_up(void) {
    job_abort();
    terminal_close();
    file_abandon();
    workdir_close();
}

static Error ping(Words *arguments, Buffer *reply) {
    buffer_add(reply, arguments->data, arguments->size);
    return NULL;
}

/* The reply to this is the host's proof that nothing is left, so it comes after the cleaning. */
static Error reset(Words *arguments, Buffer *reply) {
    (void)arguments, (void)reply;
    clean_up();
    return NULL;
}

static Error quit(Words *arguments, Buffer *reply) {
    (void)arguments, (void)reply;
    link_hang_up();
    return NULL;
}

static const struct {
    const char *name;
    Request *serve;
} requests[] = {
    {"ping", ping},
    {"reset", reset},
    {"quit", quit},
    {"describe", board_describe},
    {"read", board_read},
    {"executable", board_executable},
    {"reseed", board_reseed},
    {"workdir", workdir_open},
    {"remove", workdir_remove},
    {"begin", file_begin},
    {"append", file_append},
    {"pour", file_pour},
    {"commit", file_commit},
    {"copy", file_copy},
    {"mkdir", file_make_folder},
    {"cache", cache_open},
    {"keep", cache_keep},
    {"recall", cache_recall},
    {"hold", lock_hold},
    {"dismiss", lock_dismiss},
    {"terminal", terminal_open},
    {"type", terminal_type},
    {"start", job_start},
    {"poll", job_poll},
};

static void answer(Words request, Buffer *reply) {
    const char *name = take_text(&request);
    size_t i = 0;
    while (i < COUNT(requests) && strcmp(requests[i].name, name)) i++;
    put_text(reply, "ok");
    Error error = i < COUNT(requests) ? requests[i].serve(&request, reply) : failure("unknown request '%s'", name);
    if (error) {
        reply->size = 0;
        put_text(reply, "error");
        put_text(reply, error);
    }
}

/* The loader gives the path that it wrote the probe to, which is of no more use. */
int main(int count, char **arguments) {
    if (count > 1) unlink(arguments[1]);
    prctl(PR_SET_NAME, "hilbench-probe");
    link_serve((LinkHandler){answer, clean_up});
    clean_up();
    return 0;
}
