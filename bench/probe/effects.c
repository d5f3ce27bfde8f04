#include "effects.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "calls.h"
#include "events.h"
#include "procfs.h"
#include "root.h"
#include "step.h"
#include "tasks.h"

static struct {
    bool are_followed;
    bool inside;  /* it wrote to a file in its own folder, or its own root */
    bool outside; /* it may have changed anything else */
} effects;

static Error follow_effects(Words *arguments) {
    (void)arguments;
    effects.are_followed = true;
    calls_want(CALL_OPENS | CALL_CHANGES);
    return NULL;
}
STEP("follow-effects", follow_effects, "");

void effects_note_call(const Registers *call) {
    pid_t recipient = call->arguments[0];
    bool signals_its_own = call->number == SYS_kill && (!recipient || task_find(recipient));
    effects.outside |= !signals_its_own;
}

static bool is_harmless_device(const struct stat *file) {
    enum { MEMORY_DEVICES = 1 }; /* the major number */
    enum { DEV_NULL = 3, DEV_ZERO = 5, DEV_FULL = 7, DEV_RANDOM = 8, DEV_URANDOM = 9 };
    if (!S_ISCHR(file->st_mode) || major(file->st_rdev) != MEMORY_DEVICES) return false;
    unsigned number = minor(file->st_rdev);
    return number == DEV_NULL || number == DEV_ZERO || number == DEV_FULL || number == DEV_RANDOM ||
           number == DEV_URANDOM;
}

void effects_note_open(pid_t tid, const Registers *call, long fd) {
    struct stat file;
    if (!descriptor_stat(tid, fd, &file) || S_ISDIR(file.st_mode) || is_harmless_device(&file))
        return;
    const char *path = descriptor_path(tid, fd);
    bool writes = calls_open_flags(tid, call) & (O_WRONLY | O_RDWR | O_CREAT);
    if (!S_ISREG(file.st_mode))
        effects.outside |= *path == '/'; /* even reading a device or a named pipe may change it */
    else if (writes && (is_in_own_folder(path) || root_restores(path)))
        effects.inside = true;
    else if (writes)
        effects.outside = true;
}

void effects_report(void) {
    if (!effects.are_followed) return;
    Buffer *words = event("effects");
    put_number(words, effects.inside);
    put_number(words, effects.outside);
}
