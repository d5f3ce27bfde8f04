/* Lists its descendants while its child ends, which leaves it a grandchild as an orphan. It exits 0
 * if that is in the list, once. With an argument, the kernel seems to list no thread's children. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../bench/probe/descendants.h"

static pid_t child;
static bool hides_children;

int open(const char *path, int flags, ...) {
    return hides_children && strstr(path, "children") ? -1 : openat(AT_FDCWD, path, flags);
}

/* The child ends just before its threads are listed. */
DIR *opendir(const char *path) {
    if (child && strstr(path, "/task")) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        child = 0;
    }
    return fdopendir(open(path, O_RDONLY | O_DIRECTORY));
}

int main(int argc, char **argv) {
    (void)argv;
    hides_children = argc > 1;
    int born[2];
    pid_t orphan;
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) || pipe(born)) return 2;
    child = fork();
    if (!child) {
        orphan = fork();
        if (orphan) write_all(born[1], &orphan, sizeof orphan);
        for (;;) pause();
    }
    if (read(born[0], &orphan, sizeof orphan) != sizeof orphan || orphan <= 0) return 2;
    size_t count;
    const Descendant *found = descendants_list(&count);
    kill(orphan, SIGKILL);
    return count == 1 && found[0].tid == orphan ? 0 : 1;
}
