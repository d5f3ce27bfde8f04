/* The probe: stays on the target, and does what the host asks over standard input and output. */
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "clock.h"
#include "fields.h"
#include "link.h"
#include "ram_window.h"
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
    (void)arguments;
    (void)reply;
    clean_up();
    return NULL;
}

static Error quit(Words *arguments, Buffer *reply) {
    (void)arguments;
    (void)reply;
    link_hang_up();
    return NULL;
}

static const struct {
    const char *name;
    Request *serve;
    const char *fields;
} requests[] = {
#define REQUEST(name, function, fields, reply) {name, function, fields},
#include "messages.h"
};

static Error serve(Words request, Buffer *reply) {
    const char *name = take_text(&request);
    for (size_t i = 0; i < COUNT(requests); i++) {
        if (strcmp(requests[i].name, name)) continue;
        Error error = fields_check(name, requests[i].fields, request);
        return error ? error : requests[i].serve(&request, reply);
    }
    return failure("unknown request '%s'", name);
}

static void answer(Words request, Buffer *reply) {
    clock_start();
    put_text(reply, "ok");
    Error error = serve(request, reply);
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
