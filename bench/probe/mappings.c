#include "mappings.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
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
    if (sscanf(head, "%llx-%llx %4s %llx %x:%x %llu%n", &m->start, &m->end, m->access, &m->offset,
               &m->major, &m->minor, &m->inode, &used) != 7)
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

bool mapping_stat(pid_t tid, const Mapping *mapping, struct stat *file) {
    char link[80];
    snprintf(link, sizeof link, "/proc/%d/map_files/%llx-%llx", tid, mapping->start, mapping->end);
    return stat(link, file) == 0;
}

bool descriptor_stat(pid_t tid, long fd, struct stat *file) {
    return stat(descriptor_link(tid, fd), file) == 0;
}

const char *descriptor_link(pid_t tid, long fd) {
    static char link[48];
    snprintf(link, sizeof link, "/proc/%d/fd/%ld", tid, fd);
    return link;
}

const char *descriptor_path(pid_t tid, long fd) {
    static char path[PATH_MAX];
    ssize_t size = readlink(descriptor_link(tid, fd), path, sizeof path - 1);
    path[size < 0 ? 0 : size] = 0;
    return path;
}

int64_t descriptors_visit(pid_t tid, void (*visit)(pid_t tid, long fd)) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", tid);
    DIR *entries = opendir(path);
    if (!entries) return -1;
    int64_t count = 0;
    for (struct dirent *entry; (entry = readdir(entries));) {
        if (*entry->d_name == '.') continue;
        if (visit) visit(tid, atol(entry->d_name));
        count++;
    }
    closedir(entries);
    return count;
}

int pagemap_open(pid_t tid) {
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/pagemap", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

ssize_t pagemap_read(int pagemap, uint64_t entries[PAGEMAP_BATCH], uint64_t address, uint64_t end) {
    uint64_t page_size = sysconf(_SC_PAGESIZE), left = (end - address) / page_size;
    return pread(pagemap, entries, 8 * (left < PAGEMAP_BATCH ? left : PAGEMAP_BATCH),
                 address / page_size * 8) /
           8;
}

bool process_counts(pid_t tid, ProcessCounts *counts) {
    static Buffer text;
    long long minor, reaped_minor, major, user, system;
    const char *name_end = read_file(&text, "/proc/%d/stat", tid) ? strrchr(text.data, ')') : NULL;
    if (!name_end ||
        sscanf(name_end, ") %*c %*d %*d %*d %*d %*d %*u %lld %lld %lld %*u %*u %*u %lld %lld",
               &minor, &reaped_minor, &major, &user, &system) != 5)
        return false;
    *counts = (ProcessCounts){minor, major, (user + system) * (SECOND / sysconf(_SC_CLK_TCK)),
                              reaped_minor > 0};
    return true;
}

uint64_t signal_set_of(pid_t tid, const char *key) {
    static Buffer text;
    const char *line = read_file(&text, "/proc/%d/status", tid) ? strstr(text.data, key) : NULL;
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}
