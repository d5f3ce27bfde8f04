#include "procfs.h"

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

/* Of a line such as "Rss: 4 kB". */
static int64_t bytes_in(const char *field) { return atoll(strchr(field, ':') + 1) * KIB; }

bool mappings_next(const char **text, Mapping *mapping) {
    int used = 0;
    char head[128] = {0}; /* sscanf would measure the whole of the text each time */
    memcpy(head, *text, strnlen(*text, sizeof head - 1));
    if (sscanf(head, "%llx-%llx %4s %llx %x:%x %llu%n", &mapping->start, &mapping->end,
               mapping->access, &mapping->offset, &mapping->major, &mapping->minor, &mapping->inode,
               &used) != 7)
        return false;
    const char *name = *text + used + strspn(*text + used, " ");
    *text = strchrnul(name, '\n');
    mapping->name = (Words){name, *text - name};
    mapping->rss = mapping->pss = mapping->anonymous = 0;
    /* In smaps, fields follow. They begin with a capital, and an address never does. */
    for (; **text && isupper((*text)[1]); *text = strchrnul(*text + 1, '\n')) {
        const char *field = *text + 1;
        if (starts_with(field, "Rss:")) mapping->rss = bytes_in(field);
        if (starts_with(field, "Pss:")) mapping->pss = bytes_in(field);
        if (starts_with(field, "Anonymous:")) mapping->anonymous = bytes_in(field);
    }
    return true;
}

bool mapping_holds(const Mapping *mapping, uint64_t address) {
    return address >= mapping->start && address < mapping->end;
}

bool mapping_is_writable(const Mapping *mapping) { return mapping->access[1] == 'w'; }
bool mapping_is_shared(const Mapping *mapping) { return mapping->access[3] == 's'; }

bool mapping_at(pid_t tid, uint64_t address, Mapping *mapping) {
    for (const char *next = mappings_read(tid); mappings_next(&next, mapping);)
        if (mapping_holds(mapping, address)) return true;
    return false;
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
    const ssize_t entry_size = sizeof *entries;
    uint64_t page_size = sysconf(_SC_PAGESIZE);
    size_t count = smaller((end - address) / page_size, PAGEMAP_BATCH);
    off_t offset = address / page_size * entry_size;
    return pread(pagemap, entries, count * entry_size, offset) / entry_size;
}

static bool parse_counts(const char *stat, ProcessCounts *counts) {
    long long minor, reaped_minor, major, user, system, reaped_user, reaped_system;
    const char *name_end = strrchr(stat, ')');
    const char *columns = ") %*c %*d %*d %*d %*d %*d %*u %lld %lld %lld %*u %lld %lld %lld %lld";
    if (!name_end || sscanf(name_end, columns, &minor, &reaped_minor, &major, &user, &system,
                            &reaped_user, &reaped_system) != 7)
        return false;
    *counts = (ProcessCounts){
        .minor_faults = minor,
        .major_faults = major,
        .has_reaped = reaped_minor > 0,
        .cpu = (user + system) * clock_tick(),
        .reaped_cpu = (reaped_user + reaped_system) * clock_tick(),
    };
    return true;
}

bool process_counts(pid_t tid, ProcessCounts *counts) {
    static Buffer text;
    return read_file(&text, "/proc/%d/stat", tid) && parse_counts(text.data, counts);
}

int64_t thread_cpu(pid_t tid) {
    static Buffer text;
    ProcessCounts counts;
    read_file(&text, "/proc/%d/task/%d/stat", tid, tid);
    return parse_counts(text.data, &counts) ? counts.cpu : 0;
}

bool signal_is_in_set(pid_t tid, const char *key, int number) {
    static Buffer text;
    if (!read_file(&text, "/proc/%d/status", tid)) return false;
    const char *line = strstr(text.data, key);
    if (!line) return false;
    uint64_t set = strtoull(line + strlen(key), NULL, 16);
    return set & UINT64_C(1) << (number - 1);
}

Load machine_load(void) {
    static Buffer text;
    Load load = {0};
    if (read_file(&text, "/proc/loadavg"))
        sscanf(text.data, "%*s %*s %*s %d/%d %d", &load.running, &load.tasks, &load.newest);
    return load;
}

MachineTimes machine_times(void) {
    static Buffer text;
    long long user = 0, nice = 0, system = 0, steal = 0;
    if (read_file(&text, "/proc/stat"))
        sscanf(text.data, "cpu %lld %lld %lld %*s %*s %*s %*s %lld", &user, &nice, &system, &steal);
    return (MachineTimes){(user + nice + system) * clock_tick(), steal * clock_tick()};
}

int64_t clock_tick(void) { return SECOND / sysconf(_SC_CLK_TCK); }
