#include "undo.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static int journal = -1;

void undo_use(int fd) { journal = fd; }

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
    bool written = lseek(journal, 0, SEEK_END) >= 0 && write_all(journal, entry.data, entry.size);
    return written ? NULL : system_failure("cannot write the undo journal");
}

Error undo_later_write(const char *path, const char *text) { return note("write", path, text); }
Error undo_later_remove_folder(const char *path) { return note("rmdir", path, ""); }

static void replay(Words entries) {
    if (!entries.size) return;
    const char *boot = take_text(&entries), *action = take_text(&entries);
    const char *path = take_text(&entries), *text = take_text(&entries);
    replay(entries);
    if (strcmp(boot, boot_id())) return;
    if (!strcmp(action, "write")) write_file(path, text);
    /* A cgroup stays busy until the last of its processes has finished dying. */
    for (int tries = 0; !strcmp(action, "rmdir") && rmdir(path) && errno == EBUSY && tries < 500;
         tries++)
        usleep(10000);
}

void undo_replay(int fd) {
    static char entries[64 << 10];
    ssize_t size = pread(fd, entries, sizeof entries, 0);
    if (size <= 0) return;
    replay((Words){entries, size});
    ftruncate(fd, 0);
}

void undo_now(void) { undo_replay(journal); }
