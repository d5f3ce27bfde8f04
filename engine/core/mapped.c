#include "mapped.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "container.h"

enum { MAX_FILE = 1 << 30, READ_AHEAD = 512 << 10 };

static sigjmp_buf escape;
static const Mapped *volatile guarded;

static void on_bus_error(int number, siginfo_t *info, void *unused) {
    (void)unused;
    const Mapped *file = guarded;
    if (file && info->si_code > 0 && (uintptr_t)info->si_addr - (uintptr_t)file->bytes < file->size)
        siglongjmp(escape, 1);
    /* Any other SIGBUS is a bug or was sent on purpose, and must not pass for a model error. */
    signal(number, SIG_DFL);
    raise(number);
}

static Error guard(const Mapped *file, Error (*work)(void *), void *context) {
    if (sigsetjmp(escape, 0)) {
        guarded = NULL;
        return E_VANISHED;
    }
    guarded = file;
    Error result = work(context);
    guarded = NULL;
    return result;
}

static void catch_bus_errors(void) {
    /* SA_NODEFER leaves the signal unblocked after the jump,
     * so the mask need not be saved for each request. */
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_NODEFER};
    sigaction(SIGBUS, &action, NULL);
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &bus, NULL);
}

static Error map(Mapped *file) {
    if (fstat(file->descriptor, &file->opened) || !S_ISREG(file->opened.st_mode)) return E_OPEN;
    if (file->opened.st_size < CONTAINER_MIN_SIZE || file->opened.st_size > MAX_FILE) return E_SIZE;
    file->size = (size_t)file->opened.st_size;
    /* Not MAP_POPULATE, which can retry a bad sector for minutes: a plain fault fails at once. */
    file->bytes = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->descriptor, 0);
    return file->bytes == MAP_FAILED ? E_NO_MEMORY : OK;
}

static Error read_ahead(void *context) {
    Mapped *file = context;
    /* Some other kind of file may be huge, and is about to be refused. */
    if (((const ContainerHeader *)file->bytes)->size != file->size) return OK;
    /* In steps, because the kernel cuts each hint down to the device's largest request. */
    for (size_t at = 0; at < file->size; at += READ_AHEAD)
        posix_fadvise(file->descriptor, (off_t)at, READ_AHEAD, POSIX_FADV_WILLNEED);
    file->checksum = container_stored_checksum(file->bytes, file->size);
    return OK;
}

Error mapped_open(Mapped *file, const char *path) {
    /* O_NONBLOCK, or a FIFO in the file's place would hang the start-up. */
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0) return E_OPEN;
    catch_bus_errors();
    Error error = map(file);
    if (!error) {
        error = guard(file, read_ahead, file);
        if (error) munmap((void *)file->bytes, file->size);
    }
    if (error) close(file->descriptor);
    return error;
}

/* Not ctime: renaming a new file over this one changes that, and harms nothing. */
static bool same_stamp(const struct stat *a, const struct stat *b) {
    return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static Error check_content(void *context) {
    const Mapped *file = context;
    return container_checksum(file->bytes, file->size) == file->checksum ? OK : E_VANISHED;
}

/* A cut inside a page reads as zeros and a rewrite as new bytes, both with no signal.
 * Only the inode tells. */
static Error check_intact(const Mapped *file, struct stat *now) {
    if (fstat(file->descriptor, now) || now->st_size != file->opened.st_size) return E_VANISHED;
    return same_stamp(now, &file->opened) ? OK : guard(file, check_content, (void *)file);
}

Error mapped_use(const Mapped *file, Error (*work)(void *), void *context) {
    struct stat before, after;
    TRY(check_intact(file, &before));
    Error result = guard(file, work, context);
    TRY(check_intact(file, &after));
    return same_stamp(&before, &after) ? result : E_VANISHED;
}
