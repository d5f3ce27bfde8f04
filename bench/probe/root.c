#include "root.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "mounts.h"
#include "scratch.h"
#include "step.h"
#include "workdir.h"

#define WORKDIR_INSIDE "/hilbench"
#define SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *const kernel_folders[] = {"/proc", "/sys", "/dev"};
static const char *const scratch_folders[] = {"/tmp", "/run", "/dev/shm"};

static struct {
    bool is_entered;
} root;

bool root_is_entered(void) { return root.is_entered; }

static bool is_in(const char *path, const char *folder) {
    return starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}

static bool is_in_any(const char *path, const char *const *folders, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_in(path, folders[i])) return true;
    return false;
}

static bool is_scratch(const char *path) {
    return is_in_any(path, scratch_folders, COUNT(scratch_folders));
}

bool root_holds(const char *path) {
    return root.is_entered && !is_in(path, WORKDIR_INSIDE) && !is_scratch(path) &&
           !is_in_any(path, kernel_folders, COUNT(kernel_folders));
}

bool root_restores(const char *path) {
    return root_holds(path) || (root.is_entered && is_scratch(path));
}

/* `place` is taken from the current directory, which is the tree. A link there would be followed
 * as the target sees it. */
static bool is_folder(const char *place) {
    struct stat status;
    return !lstat(place + 1, &status) && S_ISDIR(status.st_mode);
}

static Error bind(const char *source, const char *place, unsigned long flags) {
    if (!is_folder(place)) return failure("%s in the root is no longer a folder", place);
    if (mount(source, place + 1, NULL, MS_BIND | flags, NULL) == 0) return NULL;
    return unable(system_failure("cannot mount %s in the root", place));
}

static Error bind_scratch(const char *place) {
    char folder[PATH_MAX];
    bool is_in_dev = is_in(place, "/dev");
    /* Where the target's /dev/shm is a link, it leads to the root's own /tmp or /run. */
    if (is_in_dev && !is_folder(place)) {
        mkdir("run/shm", S_ISVTX | 0777);
        return NULL;
    }
    Error error = scratch_find(place, is_in_dev ? NULL : place + 1, folder);
    return error || !*folder ? error : bind(folder, place, 0);
}

static Error mount_folders(void) {
    Error error = bind(workdir_path(), WORKDIR_INSIDE, 0);
    for (size_t i = 0; !error && i < COUNT(kernel_folders); i++)
        if (!access(kernel_folders[i], F_OK))
            error = bind(kernel_folders[i], kernel_folders[i], MS_REC);
    for (size_t i = 0; !error && i < COUNT(scratch_folders); i++)
        error = bind_scratch(scratch_folders[i]);
    return error;
}

/* pivot_root would refuse on a target that runs from its initramfs. */
static Error switch_to_tree(const char *folder) {
    char path[PATH_MAX];
    /* A program that walks the root would otherwise find all of it again, in the work folder. */
    snprintf(path, sizeof path, WORKDIR_INSIDE "/%s", folder);
    if (is_folder(path)) mount("hilbench", path + 1, "tmpfs", MS_RDONLY, "mode=0555");
    /* Unless its root is the topmost mount, a process may not make a user namespace. */
    mount(".", "/", NULL, MS_MOVE, NULL);
    return chroot(".") ? unable(system_failure("cannot enter the root")) : NULL;
}

/* The supervisor itself goes in, so every later step sees what the subject sees. It keeps its
 * current directory, which is then below WORKDIR_INSIDE. */
static Error enter_root(Words *arguments) {
    const char *folder = take_text(arguments);
    char here[PATH_MAX], inside[2 * PATH_MAX];
    if (!getcwd(here, sizeof here) || !is_in(here, workdir_path()))
        return failure("a root is entered only from the work folder");
    snprintf(inside, sizeof inside, WORKDIR_INSIDE "%s", here + strlen(workdir_path()));
    Error error = enter_private_mounts();
    if (error) return unable(error);
    if (chdir(workdir_path()) || chdir(folder) || access(ROOT_SEAL, F_OK) ||
        close(open(ROOT_ENTERED, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)))
        return system_failure("the root has not been deployed");
    if (mount(ROOT_TREE, ROOT_TREE, NULL, MS_BIND, NULL) || chdir(ROOT_TREE))
        return unable(system_failure("cannot mount the root"));
    error = mount_folders();
    if (!error) error = switch_to_tree(folder);
    if (error) return error;
    root.is_entered = true;
    setenv("PATH", SEARCH_PATH, 1);
    return chdir(inside) ? system_failure("cannot enter %s", inside) : NULL;
}
STEP("enter-root", enter_root, "folder:text");
