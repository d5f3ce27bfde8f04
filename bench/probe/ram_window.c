#include "ram_window.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* As _probe/ram_window.py has them. A block is the smallest page, so it is in one piece in RAM. */
enum { BLOCK_SIZE = 4096, BLOCKS = 64, WINDOW_SIZE = BLOCKS * BLOCK_SIZE, KEY_SIZE = 16 };

static struct {
    char *data; /* or NULL */
    char key[KEY_SIZE];
} window;

/* The kernel may move a page, even a locked one, and the host would then write over another's
 * memory. It cannot move or free one that a pipe refers to, and this pipe is never read. */
static bool pin(char *data) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return false;
    struct iovec all = {data, WINDOW_SIZE};
    if (fcntl(ends[1], F_SETPIPE_SZ, WINDOW_SIZE) >= 0 &&
        vmsplice(ends[1], &all, 1, SPLICE_F_NONBLOCK) == WINDOW_SIZE)
        return true;
    close(ends[0]);
    close(ends[1]);
    return false;
}

/* A shared mapping, since a private page would be left for a copy at the first write after a fork.
 */
static Error allocate(void) {
    char *data = mmap(NULL, WINDOW_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) return system_failure("the probe cannot map a buffer");
    madvise(data, WINDOW_SIZE, MADV_DONTFORK);
    if (!pin(data)) {
        Error error = system_failure("the probe cannot pin a buffer");
        munmap(data, WINDOW_SIZE);
        return error;
    }
    window.data = data;
    return NULL;
}

Error ram_window_open(Words *arguments, Buffer *reply) {
    (void)reply;
    Words key = take_word(arguments);
    if (key.size != KEY_SIZE) return failure("a window's key has %d bytes", KEY_SIZE);
    /* Inverted, so that the request itself, wherever it lies in RAM, is not taken for a mark. */
    for (int i = 0; i < KEY_SIZE; i++) window.key[i] = ~key.data[i];
    Error error = window.data ? NULL : allocate();
    ram_window_mark();
    return error;
}

Words ram_window_content(int64_t size) {
    bool is_there = window.data && size >= 0 && size <= WINDOW_SIZE;
    return (Words){window.data, is_there ? size : 0};
}

void ram_window_mark(void) {
    for (int number = 0; window.data && number < BLOCKS; number++) {
        char *block = window.data + number * BLOCK_SIZE;
        memcpy(block, window.key, KEY_SIZE);
        block[KEY_SIZE] = number;
    }
}
