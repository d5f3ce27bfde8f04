/* A file is cut to half its size. */
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "step.h"

static Error truncate_file(Words *arguments) {
    const char *path = take_text(arguments);
    struct stat before, after;
    if (stat(path, &before) || truncate(path, before.st_size / 2) || stat(path, &after))
        return unable(system_failure("cannot truncate %s", path));
    if (after.st_size >= before.st_size)
        return unable(failure("%s is empty, so it cannot be cut", path));
    event("armed");
    return NULL;
}
STEP("truncate", truncate_file, "path:text");
