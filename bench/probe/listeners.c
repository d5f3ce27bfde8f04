#include "listeners.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "descendants.h"
#include "procfs.h"

enum { TCP_LISTENING = 0x0a, UDP_UNCONNECTED = 0x07, UNIX_ACCEPTING = 0x10000 };
enum { LONGEST_ROW = 512 };

/* One of the files in /proc/net that list IP sockets. */
typedef struct {
    const char *file, *protocol;
    int family;
    unsigned state; /* of a socket that waits for clients */
} Table;

static const Table tables[] = {
    {"tcp", "tcp", AF_INET, TCP_LISTENING},
    {"tcp6", "tcp", AF_INET6, TCP_LISTENING},
    {"udp", "udp", AF_INET, UDP_UNCONNECTED},
    {"udp6", "udp", AF_INET6, UDP_UNCONNECTED},
};

static struct {
    Buffer inodes;        /* unsigned long: of every socket that the subject has open */
    Buffer foreign_ports; /* int: on which another program takes connections to 127.0.0.1 */
    Listener all[MOST_LISTENERS];
    size_t count;
} found;

static void note_descriptor(pid_t tid, long fd) {
    unsigned long inode;
    if (sscanf(descriptor_path(tid, fd), "socket:[%lu]", &inode) == 1)
        buffer_add(&found.inodes, &inode, sizeof inode);
}

static void find_inodes(void) {
    size_t count;
    const Descendant *threads = descendants_list(&count);
    pid_t done = 0;
    /* Threads share their descriptors, but one that has exited shows none. */
    for (size_t i = 0; i < count; i++)
        if (threads[i].process != done && descriptors_visit(threads[i].tid, note_descriptor) > 0)
            done = threads[i].process;
}

static bool is_own(unsigned long inode) {
    const unsigned long *inodes = (const unsigned long *)found.inodes.data;
    for (size_t i = 0; i < found.inodes.size / sizeof *inodes; i++)
        if (inodes[i] == inode) return true;
    return false;
}

static bool is_foreign(int port) {
    const int *ports = (const int *)found.foreign_ports.data;
    for (size_t i = 0; i < found.foreign_ports.size / sizeof *ports; i++)
        if (ports[i] == port) return true;
    return false;
}

static void add(const Listener *listener) {
    if (found.count < MOST_LISTENERS) found.all[found.count++] = *listener;
}

/* Whether :: takes IPv4 too is not in the table, so only a connection can tell. */
static bool may_take_loopback(const char *address) {
    const char *mapped = "::ffff:";
    if (starts_with(address, mapped)) address += strlen(mapped);
    return !strcmp(address, "127.0.0.1") || !strcmp(address, "0.0.0.0") || !strcmp(address, "::");
}

static void read_ip_row(const Table *table, const char *row) {
    char digits[33];
    unsigned port, state;
    unsigned long inode;
    if (sscanf(row, "%*s %32[0-9A-F]:%x %*s %x %*s %*s %*s %*s %*s %lu", digits, &port, &state,
               &inode) != 4 ||
        state != table->state)
        return;
    uint32_t words[4] = {0}; /* each is printed as a number in the machine's byte order */
    sscanf(digits, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]);
    Listener listener = {.protocol = table->protocol, .port = port};
    inet_ntop(table->family, words, listener.address, sizeof listener.address);
    listener.may_be_asked = state == TCP_LISTENING && may_take_loopback(listener.address);
    if (is_own(inode))
        add(&listener);
    else if (listener.may_be_asked)
        buffer_add(&found.foreign_ports, &listener.port, sizeof listener.port);
}

/* The work folder has another name in each run. */
static const char *within_own_folder(const char *path) {
    char folder[PATH_MAX];
    if (!is_in_own_folder(path) || !getcwd(folder, sizeof folder)) return path;
    return path + strlen(folder) + 1;
}

static void read_unix_row(const Table *unused, const char *row) {
    (void)unused;
    unsigned flags, type;
    unsigned long inode;
    int used = 0;
    if (sscanf(row, "%*s %*s %*s %x %x %*s %lu %n", &flags, &type, &inode, &used) != 3 ||
        !(flags & UNIX_ACCEPTING) || !is_own(inode) || !row[used])
        return;
    const char *path = within_own_folder(row + used);
    Listener listener = {.protocol = "unix", .may_be_asked = type == SOCK_STREAM && *path != '@'};
    snprintf(listener.address, sizeof listener.address, "%.*s", (int)strcspn(path, "\n"), path);
    add(&listener);
}

static void read_table(const Table *table, void (*read_row)(const Table *, const char *)) {
    char path[32], row[LONGEST_ROW];
    snprintf(path, sizeof path, "/proc/net/%s", table->file);
    FILE *file = fopen(path, "re");
    if (!file) return; /* the kernel lacks that protocol */
    while (fgets(row, sizeof row, file)) read_row(table, row);
    fclose(file);
}

const Listener *listeners_find(size_t *count) {
    found.inodes.size = found.foreign_ports.size = found.count = 0;
    find_inodes();
    if (found.inodes.size) {
        for (size_t i = 0; i < COUNT(tables); i++) read_table(&tables[i], read_ip_row);
        read_table(&(Table){.file = "unix"}, read_unix_row);
    }
    for (size_t i = 0; i < found.count; i++)
        if (is_foreign(found.all[i].port)) found.all[i].may_be_asked = false;
    *count = found.count;
    return found.all;
}
