/* A subject that keeps a number on disk: keeper WAY [FOLDER]
 *
 * It prints READY. Then "set N" saves the number in that way and answers OK, and "get" answers with
 * what the files hold: the number, 0 if there is none yet, or ERROR. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALL = 16, LARGE = 3000, DAMAGED = -1 };

static const char *way;

static bool is(const char *name) { return !strcmp(way, name); }

/* A record is the number, over and over. */
static void fill(char *record, int size, int number) {
    for (int at = 0; at < size; at += sizeof number) memcpy(record + at, &number, sizeof number);
}

static void put(const char *name, int flags, int size, int number, bool syncs) {
    char record[LARGE];
    fill(record, size, number);
    int fd = open(name, O_WRONLY | O_CREAT | flags, 0644);
    if (write(fd, record, size) != size || (syncs && fsync(fd)) || close(fd)) exit(1);
}

static void sync_file(const char *name) {
    int fd = open(name, O_RDONLY);
    if (fsync(fd) || close(fd)) exit(1);
}

static int number_in(const char *record, int size) {
    char whole[LARGE];
    int number;
    memcpy(&number, record, sizeof number);
    fill(whole, size, number);
    return memcmp(record, whole, size) ? DAMAGED : number;
}

/* The last record of the file. */
static int take(const char *name, int size) {
    char record[LARGE];
    int fd = open(name, O_RDONLY);
    if (fd < 0) return 0;
    off_t end = lseek(fd, 0, SEEK_END);
    bool is_whole = end && end % size == 0 && pread(fd, record, size, end - size) == size;
    close(fd);
    return is_whole ? number_in(record, size) : DAMAGED;
}

static void replace(int number, bool syncs_file, bool syncs_folder) {
    put("state.new", O_TRUNC, SMALL, number, syncs_file);
    if (rename("state.new", "state")) exit(1);
    if (syncs_folder) sync_file(".");
}

static void store_through_mapping(int number) {
    static char *record;
    if (!record) record = mmap(NULL, LARGE, PROT_WRITE, MAP_SHARED, open("state", O_RDWR), 0);
    fill(record, LARGE, number);
}

static void save(int number) {
    if (is("in-place")) put("state", O_TRUNC, SMALL, number, false);
    if (is("renamed")) replace(number, true, true);
    if (is("renamed-unsynced")) replace(number, false, false);
    if (is("folder-unsynced")) replace(number, true, false);
    if (is("mapped")) store_through_mapping(number);
    if (is("overwritten")) put("state", 0, LARGE, number, true);
    if (is("two-slots")) put(number % 2 ? "state" : "copy", 0, LARGE, number, true);
    if (is("appended")) {
        put("state", O_APPEND, SMALL / 2, number, false);
        put("state", O_APPEND, SMALL / 2, number, true);
    }
    /* The copy must never be behind the state. Only one of these two ways makes sure of that. */
    if (is("in-order") || is("out-of-order")) {
        put("copy", 0, SMALL, number, is("in-order"));
        put("state", 0, SMALL, number, false);
        sync_file("copy");
        sync_file("state");
    }
}

static int load(void) {
    if (is("overwritten") || is("mapped")) return take("state", LARGE);
    if (is("two-slots")) {
        int odd = take("state", LARGE), even = take("copy", LARGE);
        return odd > even ? odd : even;
    }
    int number = take("state", SMALL);
    bool has_copy = is("in-order") || is("out-of-order");
    return has_copy && take("copy", SMALL) < number ? DAMAGED : number;
}

int main(int count, char **arguments) {
    char line[64];
    int number;
    way = arguments[1];
    if (count > 2 && chdir(arguments[2])) return 1;
    setlinebuf(stdout);
    puts("READY");
    while (fgets(line, sizeof line, stdin)) {
        if (sscanf(line, "set %d", &number) != 1) {
            number = load();
            printf(number == DAMAGED ? "ERROR\n" : "%d\n", number);
        } else if (is("early-reply")) {
            puts("OK");
            replace(number, true, true);
        } else {
            save(number);
            puts("OK");
        }
    }
    return 0;
}
