#include "undo.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "device_mapper.h"

enum { MOST_RETRIES = 500, RETRY_MICROSECONDS = 10000 };

static struct {
    int fd; /* an entry is four words: the boot's id, an action, a path and a text */
} journal = {.fd = -1};

void undo_use(int fd) { journal.fd = fd; }

/* A reboot undoes everything by itself, so an entry holds only for the boot that made it. */
static const char *boot_id(void) {
    static Buffer id;
    if (!id.data) read_file(&id, "/proc/sys/kernel/random/boot_id");
    return id.data;
}

static Error note(const char *action, const char *path, const char *text) {
    static Buffer entry;
    entry.size = 0;
    put_text(&entry, boot_id());
    put_text(&entry, action);
    put_text(&entry, path);
    put_text(&entry, text);
    bool written =
        lseek(journal.fd, 0, SEEK_END) >= 0 && write_all(journal.fd, entry.data, entry.size);
    return written ? NULL : system_failure("cannot write the undo journal");
}

Error undo_later_write(const char *path, const char *text) { return note("write", path, text); }
Error undo_later_remove_folder(const char *path) { return note("rmdir", path, ""); }
Error undo_later_remove_mapped_disk(const char *name) { return note("unmap", name, ""); }

/* A cgroup stays busy until the last of its processes has finished dying. */
static void remove_folder(const char *path) {
    for (int retries = 0; rmdir(path) && errno == EBUSY && retries < MOST_RETRIES; retries++)
        usleep(RETRY_MICROSECONDS);
}

/* It stays busy until the job's mounts have gone. */
static void remove_mapped_disk(const char *name) {
    for (int retries = 0; retries < MOST_RETRIES; retries++) {
        struct dm_ioctl request = mapper_header(name);
        if (mapper_ask(DM_DEV_REMOVE, &request) || errno != EBUSY) return;
        usleep(RETRY_MICROSECONDS);
    }
}

static void replay(Words entries) {
    if (!entries.size) return;
    const char *boot = take_text(&entries);
    const char *action = take_text(&entries);
    const char *path = take_text(&entries);
    const char *text = take_text(&entries);
    replay(entries); /* the newer ones first */
    if (strcmp(boot, boot_id())) return;
    if (!strcmp(action, "write")) write_file(path, text);
    if (!strcmp(action, "rmdir")) remove_folder(path);
    if (!strcmp(action, "unmap")) remove_mapped_disk(path);
}

void undo_replay(int fd) {
    static char entries[64 << 10];
    ssize_t size = pread(fd, entries, sizeof entries, 0);
    if (size <= 0) return;
    replay((Words){entries, size});
    ftruncate(fd, 0);
}

void undo_now(void) { undo_replay(journal.fd); }
