/* Takes a command on each line, and answers each with a line. Numbers are decimal.
 *
 *   load MODULE                     ok
 *   loop BLOCKS FORMAT              ok
 *   nand ERASE_BLOCKS MODULE CHIP   ok
 *   mount TYPE OPTIONS              ok, or why it did not mount
 *   unmount, freeze, record         ok
 *   restore [OFFSET SIZE SOURCE]... ok
 *   sync                            the size of the index before and after
 *
 * Any other trouble ends the program. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../cut_disk.h"
#include "disk.h"

enum { MOST_TRIES = 30000, MICROSECONDS_BETWEEN_TRIES = 2000 };

static const Device *device;
static bool is_mounted;

void require(bool is_done, const char *what) {
    if (is_done) return;
    perror(what);
    exit(1);
}

void load_module(const char *path, const char *parameters) {
    int fd = open(path, O_RDONLY);
    require(fd >= 0 && (!syscall(SYS_finit_module, fd, parameters, 0) || errno == EEXIST), path);
    close(fd);
    unlink(path);
}

static const char *next_word(void) {
    const char *word = strtok(NULL, " \n");
    return word ? word : "";
}

static const char *load(void) {
    load_module(next_word(), "");
    return "ok";
}

static const char *open_loop(void) {
    int64_t blocks = atoll(next_word());
    device = loop_open(blocks, next_word());
    return "ok";
}

static const char *open_nand(void) {
    int64_t erase_blocks = atoll(next_word());
    const char *module = next_word();
    device = nand_open(erase_blocks, module, atoi(next_word()));
    return "ok";
}

static const char *mount_disk(void) {
    const char *type = next_word(), *options = next_word();
    const char *source = device->attach();
    is_mounted = source && !mount(source, CUT_DISK, type, MS_NOATIME, options);
    return is_mounted ? "ok" : strerror(errno);
}

/* The namespace of a job that has just ended may hold it for a moment more. */
static const char *unmount_disk(void) {
    require(!is_mounted || !umount(CUT_DISK), "cannot unmount the disk");
    is_mounted = false;
    for (int tries = 1; !device->detach(); tries++) {
        require(errno == EBUSY && tries < MOST_TRIES, "cannot let go of the disk");
        usleep(MICROSECONDS_BETWEEN_TRIES);
    }
    return "ok";
}

static const char *freeze(void) {
    image_freeze();
    return "ok";
}

static const char *record(void) {
    image_record();
    return "ok";
}

static const char *restore(void) {
    static Piece *pieces;
    static size_t capacity;
    size_t count = 0;
    for (const char *offset; *(offset = next_word()); count++) {
        if (count == capacity) {
            capacity = 2 * capacity + 1;
            pieces = realloc(pieces, capacity * sizeof *pieces);
            require(pieces, "cannot hold the list of writes");
        }
        pieces[count].offset = atoll(offset);
        pieces[count].size = atoll(next_word());
        pieces[count].source = atoll(next_word());
    }
    image_restore(pieces, count, device->write_chunk);
    if (device->finish_writing) device->finish_writing();
    return "ok";
}

static const char *sync_disk(void) {
    static char sizes[48];
    long long before = image_index_size();
    int fd = open(CUT_DISK, O_RDONLY);
    require(fd >= 0 && !syncfs(fd), "cannot sync the disk");
    close(fd);
    sprintf(sizes, "%lld %lld", before, (long long)image_index_size());
    return sizes;
}

static const struct {
    const char *name;
    const char *(*run)(void);
} commands[] = {
    {"load", load},        {"loop", open_loop},       {"nand", open_nand},
    {"mount", mount_disk}, {"unmount", unmount_disk}, {"freeze", freeze},
    {"record", record},    {"restore", restore},      {"sync", sync_disk},
};

static const char *run(const char *name) {
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (!strcmp(commands[i].name, name)) return commands[i].run();
    return "unknown command";
}

static void set_seconds(const char *path, int seconds) {
    int fd = open(path, O_WRONLY);
    require(fd >= 0 && dprintf(fd, "%d", 100 * seconds) > 0, path);
    close(fd);
}

/* With no write-back on a timer, a subject that does the same again leaves the same log. UBIFS
 * takes its buffers' timer from the first of these, and allows little more on a 32-bit CPU. */
static void stop_timed_write_back(void) {
    set_seconds("/proc/sys/vm/dirty_writeback_centisecs", 40);
    set_seconds("/proc/sys/vm/dirty_expire_centisecs", 3600);
}

/* We and the server take turns, and waking another emulated core costs more than a turn. */
static void keep_to_one_core(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(0, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    keep_to_one_core();
    stop_timed_write_back();
    require(!mkdir(CUT_DISK, 0755), CUT_DISK);
    while (getline(&line, &capacity, stdin) > 1) {
        puts(run(strtok(line, " \n")));
        fflush(stdout);
    }
    return 0;
}
