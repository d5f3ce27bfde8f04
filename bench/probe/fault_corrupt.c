/* Bytes of a file are changed, the same ones for the same seed. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "step.h"

/* Knuth's generator. The high bits are good. */
static uint64_t next_random(uint64_t state) {
    return state * 6364136223846793005u + 1442695040888963407u;
}

/* Reads the byte back, to prove that it has changed. */
static Error flip_bits(int fd, const char *path, off_t offset, uint8_t bits) {
    uint8_t before;
    if (pread(fd, &before, 1, offset) != 1) return system_failure("cannot read %s", path);
    uint8_t after = before ^ bits;
    if (pwrite(fd, &after, 1, offset) != 1 || pread(fd, &after, 1, offset) != 1 || after == before)
        return system_failure("cannot corrupt %s", path);
    return NULL;
}

/* One byte in each of `count` equal stretches, so that no part of the file is spared. */
static Error corrupt_file(Words *arguments) {
    const char *path = take_text(arguments);
    uint64_t random = take_number(arguments);
    int64_t count = take_number(arguments);
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status)) return unable(system_failure("cannot corrupt %s", path));
    if (!status.st_size) return unable(failure("%s is empty, so it cannot be corrupted", path));
    count = smaller(count, status.st_size);
    for (int64_t i = 0; i < count; i++) {
        random = next_random(random);
        off_t start = status.st_size * i / count;
        off_t end = status.st_size * (i + 1) / count;
        off_t offset = start + (random >> 32) % (end - start);
        Error error = flip_bits(fd, path, offset, 1 + (random >> 24) % 255);
        if (error) return error;
    }
    close(fd);
    event("armed");
    return NULL;
}
STEP("corrupt", corrupt_file, "path:text seed:number count:number");
