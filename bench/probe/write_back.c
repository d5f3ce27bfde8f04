#include "write_back.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "calls.h"
#include "events.h"
#include "procfs.h"
#include "replies.h"
#include "step.h"
#include "streams.h"

/* RELEASES has ftruncate and fallocate, and DROPS has close. */
enum { MAY_CHANGE_FILES = CALL_WRITES | CALL_CREATES | CALL_CHANGES | CALL_DROPS | CALL_RELEASES };
enum { MOST_FILES = 64, UBIFS_MAGIC = 0x24051905 };

typedef enum { OFF, WHEN_ASKED, EVERY_CALL, METADATA, ONE_FILE, POLICIES } Policy;

static const char *const policy_names[POLICIES] = {"", "when-asked", "every-call", "metadata",
                                                   "one-file"};

static struct {
    Policy policy;
    int folder;
    dev_t device;
    bool is_ubifs;
    int64_t answered; /* as the script last said */
    /* Files are numbered as they are first written. ONE_FILE takes each `stride`th from `first`. */
    int64_t first, stride;
    Buffer paths; /* as words */
    int written;  /* the file that the last call wrote, if it is to be synced, or -1 */

    int index;              /* of the disk's log, or -1 if it keeps none */
    int64_t marked_replies; /* at the last mark */
    int64_t settled_size;   /* at the last mark that followed a write-back */
} state = {.written = -1, .index = -1};

static Error begin(Words *arguments) {
    const char *name = take_text(arguments), *folder = take_text(arguments);
    struct stat status;
    struct statfs system;
    state.first = take_number(arguments);
    state.stride = take_number(arguments);
    for (Policy policy = WHEN_ASKED; policy < POLICIES; policy++)
        if (!strcmp(name, policy_names[policy])) state.policy = policy;
    if (!state.policy || state.stride < 1) return failure("no such write-back as '%s'", name);
    state.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (state.folder < 0 || fstat(state.folder, &status) || fstatfs(state.folder, &system))
        return system_failure("%s", folder);
    state.is_ubifs = system.f_type == UBIFS_MAGIC;
    state.device = status.st_dev;
    calls_want(MAY_CHANGE_FILES);
    return NULL;
}
STEP("write-back", begin, "policy:text folder:text first:number stride:number");

static Error mark_in_log(Words *arguments) {
    const char *path = take_text(arguments);
    state.index = open(path, O_RDONLY | O_CLOEXEC);
    return state.index < 0 ? system_failure("%s", path) : NULL;
}
STEP("mark-disk-log", mark_in_log, "index:text");

/* Says how far the log had come when so many replies had been given. */
static void mark(bool is_settled) {
    struct stat index;
    if (state.index < 0 || fstat(state.index, &index)) return;
    int64_t answered = larger(state.answered, replies_count());
    bool is_news =
        is_settled ? index.st_size != state.settled_size : answered != state.marked_replies;
    if (!is_news) return;
    if (is_settled) state.settled_size = index.st_size;
    state.marked_replies = answered;
    Buffer *words = event("disk-mark");
    put_number(words, index.st_size);
    put_number(words, answered);
    put_number(words, is_settled);
}

static void write_back(void) {
    /* A reply that came before this call promises whatever the call was yet to make safe. */
    streams_drain();
    mark(false);
    if (state.policy == EVERY_CALL) {
        syscall(SYS_syncfs, state.folder);
        mark(true);
    } else if (state.policy == METADATA) {
        /* UBIFS empties its buffer of metadata only for an inode that is in it. */
        if (state.is_ubifs) futimens(state.folder, NULL);
        fsync(state.folder);
    } else if (state.written >= 0) {
        fsync(state.written);
        close_fd(&state.written);
    }
}

/* After each reply, since a subject that writes through a mapping need make no call that stops
 * it. */
static Error write_back_now(Words *arguments) {
    state.answered = take_number(arguments);
    write_back();
    return NULL;
}
STEP("write-back-now", write_back_now, "answered:number");

static int64_t number_of(const char *path) {
    int64_t number = 0;
    for (Words rest = words_of(&state.paths); rest.size; number++)
        if (!strcmp(take_text(&rest), path)) return number;
    if (number == MOST_FILES) return number;
    put_text(&state.paths, path);
    put_text(event("disk-file"), path);
    return number;
}

static void note_write(pid_t tid, int fd) {
    struct stat file;
    if (!descriptor_stat(tid, fd, &file) || !S_ISREG(file.st_mode) || file.st_dev != state.device)
        return;
    bool is_chosen = number_of(descriptor_path(tid, fd)) % state.stride == state.first;
    if (is_chosen && state.policy == ONE_FILE)
        state.written = open(descriptor_link(tid, fd), O_RDONLY | O_CLOEXEC);
}

void write_back_before_call(pid_t tid, const Registers *call) {
    if (!state.policy) return;
    unsigned classes = calls_classes_of(call);
    if (!(classes & MAY_CHANGE_FILES)) return;
    write_back();
    /* Where the first argument is no descriptor, nothing is found behind it. */
    if (classes & CALL_WRITES && !(classes & CALL_SYNCS)) note_write(tid, call->arguments[0]);
}
