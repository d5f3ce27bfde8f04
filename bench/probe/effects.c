#include "effects.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "calls.h"
#include "events.h"
#include "mappings.h"
#include "tasks.h"

static bool enabled, inside, outside;

Error effects_enable(Words *arguments) {
    (void)arguments;
    enabled = true;
    calls_want(CALL_OPENS | CALL_CHANGES);
    return NULL;
}

void effects_note_call(const Registers *call) {
    pid_t recipient = call->arguments[0];
    bool signals_its_own = call->number == SYS_kill && (!recipient || task_find(recipient));
    outside |= !signals_its_own;
}

/* /dev/null, zero, full, random and urandom. */
static bool is_harmless_device(const struct stat *file) {
    unsigned number = minor(file->st_rdev);
    if (!S_ISCHR(file->st_mode) || major(file->st_rdev) != 1) return false;
    return number == 3 || number == 5 || (number >= 7 && number <= 9);
}

void effects_note_open(pid_t tid, const Registers *call, long fd) {
    struct stat file;
    if (!descriptor_stat(tid, fd, &file) || S_ISDIR(file.st_mode) || is_harmless_device(&file))
        return;
    const char *path = descriptor_path(tid, fd);
    bool writes = calls_open_flags(tid, call) & (O_WRONLY | O_RDWR | O_CREAT);
    if (!S_ISREG(file.st_mode))
        outside |= *path == '/'; /* even reading a device or a named pipe may change it */
    else if (writes && is_in_own_folder(path))
        inside = true;
    else if (writes)
        outside = true;
}

void effects_report(void) {
    if (!enabled) return;
    Buffer *words = event("effects");
    put_number(words, inside);
    put_number(words, outside);
}
