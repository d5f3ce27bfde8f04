#include "mappings.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *mappings_read(pid_t tid) {
    static Buffer text;
    read_file(&text, "/proc/%d/maps", tid);
    return text.data;
}

bool mappings_next(const char **text, Mapping *m) {
    int used = 0;
    char head[128] = {0}; /* sscanf would measure the whole of the text each time */
    memcpy(head, *text, strnlen(*text, sizeof head - 1));
    if (sscanf(head, "%llx-%llx %4s %llx %x:%x %llu%n", &m->start, &m->end, m->access, &m->offset, &m->major,
               &m->minor, &m->inode, &used) != 7)
        return false;
    const char *name = *text + used + strspn(*text + used, " ");
    *text = strchrnul(name, '\n');
    m->name = (Words){name, *text - name};
    m->rss = m->pss = m->anonymous = 0;
    /* In smaps, fields follow. They begin with a capital, and an address never does. */
    for (; **text && isupper((*text)[1]); *text = strchrnul(*text + 1, '\n')) {
        const char *field = *text + 1;
        if (!strncmp(field, "Rss:", 4)) m->rss = atoll(field + 4) * 1024;
        if (!strncmp(field, "Pss:", 4)) m->pss = atoll(field + 4) * 1024;
        if (!strncmp(field, "Anonymous:", 10)) m->anonymous = atoll(field + 10) * 1024;
    }
    return true;
}

int pagemap_open(pid_t tid) {
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/pagemap", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

ssize_t pagemap_read(int pagemap, uint64_t entries[PAGEMAP_BATCH], uint64_t address, uint64_t end) {
    uint64_t page_size = sysconf(_SC_PAGESIZE), left = (end - address) / page_size;
    return pread(pagemap, entries, 8 * (left < PAGEMAP_BATCH ? left : PAGEMAP_BATCH), address / page_size * 8) / 8;
}

bool page_faults(pid_t tid, int64_t *minor, int64_t *major) {
    static Buffer text;
    const char *name_end = read_file(&text, "/proc/%d/stat", tid) ? strrchr(text.data, ')') : NULL;
    return name_end && sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %*u %" SCNd64 " %*u %" SCNd64, minor, major) == 2;
}
