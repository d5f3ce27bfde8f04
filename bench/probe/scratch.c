#include "scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trees.h"
#include "workdir.h"

/* One that cannot go in its own place, as in /run without root, takes the first that will do. */
static const char *const places[] = {"/dev/shm", "/run", "/tmp"};

static const char *folder_in(const char *place, const char *workdir) {
    static char path[64];
    const char *suffix = strrchr(workdir, '-');
    snprintf(path, sizeof path, "%s/hilbench-scratch%s", place, suffix ? suffix : "");
    return path;
}

/* In a shared folder, somebody else may have taken the name. */
static bool is_ours(const char *folder) {
    struct stat status;
    return !lstat(folder, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static const char *make_folder_in(const char *place) {
    const char *folder = folder_in(place, workdir_path());
    mkdir(folder, 0700);
    return is_ours(folder) ? folder : NULL;
}

Error scratch_find(const char *place, const char *original, char path[PATH_MAX]) {
    const char *folder = make_folder_in(place);
    for (size_t i = 0; !folder && i < COUNT(places); i++) folder = make_folder_in(places[i]);
    *path = 0;
    if (!folder) return NULL;
    snprintf(path, PATH_MAX, "%s%s", folder, strrchr(place, '/'));
    if (is_ours(path)) return NULL;
    if (mkdir(path, 0700) || chmod(path, S_ISVTX | 0777) ||
        (original && !trees_copy(original, path)))
        return system_failure("cannot make the root's %s", place);
    return NULL;
}

void scratch_remove(const char *workdir) {
    for (size_t i = 0; i < COUNT(places); i++) {
        const char *folder = folder_in(places[i], workdir);
        if (is_ours(folder)) trees_remove(AT_FDCWD, folder);
    }
}
