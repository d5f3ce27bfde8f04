/* Linked into a probe, this takes the place of a few of the C library's calls, so that the kernel
 * seems to lack things. Each setting is a list of words:
 *
 *   MISSING  a file under /proc or /dev whose path holds one is not there
 *   ZEROED   in one whose path holds one, every size reads 0
 *   HIDDEN   no line that begins with one is in smaps, status or vmstat
 *   QUIRKS   those that the functions below ask for
 *
 * A setting comes from the environment, or else from the file of its name in /run/old-kernel. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef enum { MISSING, ZEROED, HIDDEN, QUIRKS, SETTINGS } Setting;
enum { LONGEST_SETTING = 256 };

static const char *const names[] = {"MISSING", "ZEROED", "HIDDEN", "QUIRKS"};
static char settings[SETTINGS][LONGEST_SETTING];

/* Once in each process. What is set stays, since the subject's has a new environment. */
static void load_settings(void) {
    static pid_t loaded_in;
    if (loaded_in == getpid()) return;
    loaded_in = getpid();
    for (Setting setting = 0; setting < SETTINGS; setting++) {
        char path[64], *words = settings[setting];
        if (getenv(names[setting])) snprintf(words, LONGEST_SETTING, "%s", getenv(names[setting]));
        snprintf(path, sizeof path, "/run/old-kernel/%s", names[setting]);
        int fd = openat(AT_FDCWD, path, O_RDONLY);
        if (fd < 0) continue;
        ssize_t size = read(fd, words, LONGEST_SETTING - 1);
        words[size > 0 ? size : 0] = 0;
        close(fd);
    }
}

static bool has_word_in(Setting setting, const char *text) {
    char words[LONGEST_SETTING];
    load_settings();
    strcpy(words, settings[setting]);
    for (char *rest = words, *word; (word = strsep(&rest, " \n"));) {
        if (!*word) continue;
        if (setting == HIDDEN ? !strncmp(text, word, strlen(word)) : !!strstr(text, word))
            return true;
    }
    return false;
}

static int refuse(int error) {
    errno = error;
    return -1;
}

static int altered_copy(int fd, bool zeroed) {
    static char text[1 << 20];
    size_t size = 0, kept = 0;
    for (ssize_t got; (got = read(fd, text + size, sizeof text - 1 - size)) > 0;) size += got;
    text[size] = 0;
    close(fd);
    for (char *unit = text; zeroed && (unit = strstr(unit + 1, " kB"));)
        for (char *digit = unit - 1; isdigit(*digit); digit--) *digit = '0';
    char hidden[LONGEST_SETTING + 1] = " ", key[40] = " ";
    strcat(hidden, settings[HIDDEN]);
    for (char *line = text, *end; *line; line = end) {
        end = strchrnul(line, '\n');
        if (*end == '\n') end++;
        memcpy(key + 1, line, 2); /* a quick look, since smaps is long */
        if (strstr(hidden, key) && has_word_in(HIDDEN, line)) continue;
        memmove(text + kept, line, end - line);
        kept += end - line;
    }
    int copy = memfd_create("altered", MFD_CLOEXEC);
    return pwrite(copy, text, kept, 0) < 0 ? -1 : copy;
}

static int limit_fd = -1; /* of a memory cgroup's limit, while that is being set */

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    bool is_in_proc = !strncmp(path, "/proc/", 6);
    if ((is_in_proc || !strncmp(path, "/dev/", 5)) && has_word_in(MISSING, path))
        return refuse(ENOENT);
    int fd = openat(AT_FDCWD, path, flags, mode);
    if (flags & O_WRONLY && strstr(path, "limit_in_bytes")) limit_fd = fd;
    bool is_text = strstr(path, "smaps") || strstr(path, "status") || strstr(path, "vmstat");
    if (fd < 0 || !is_in_proc || !is_text) return fd;
    return altered_copy(fd, has_word_in(ZEROED, path));
}

int stat(const char *path, struct stat *status) {
    if (!strncmp(path, "/proc/", 6) && has_word_in(MISSING, path)) return refuse(ENOENT);
    return fstatat(AT_FDCWD, path, status, 0);
}

/* Before Linux 3.19, a memory cgroup's limit is rounded up to a page. */
ssize_t write(int fd, const void *data, size_t size) {
    if (fd != limit_fd || !has_word_in(QUIRKS, "rounds-up"))
        return syscall(SYS_write, fd, data, size);
    limit_fd = -1;
    long long page = sysconf(_SC_PAGESIZE);
    return dprintf(fd, "%lld", (atoll(data) + page - 1) / page * page) < 0 ? -1 : (ssize_t)size;
}

/* Before Linux 3.13, the flag means nothing. */
int ioctl(int fd, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == (int)DM_DEV_REMOVE && has_word_in(QUIRKS, "no-deferred-remove"))
        ((struct dm_ioctl *)argument)->flags &= ~DM_DEFERRED_REMOVE;
    return syscall(SYS_ioctl, fd, command, argument);
}

int prctl(int option, ...) {
    unsigned long words[4];
    va_list rest;
    va_start(rest, option);
    for (int i = 0; i < 4; i++) words[i] = va_arg(rest, unsigned long);
    va_end(rest);
    if (option == PR_SET_SECCOMP && has_word_in(QUIRKS, "no-seccomp")) return refuse(EINVAL);
    return syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
}

int clock_getcpuclockid(pid_t process, clockid_t *clock) {
    *clock = (-process - 1) * 8 + 2; /* as the kernel numbers them */
    return has_word_in(QUIRKS, "no-cpu-clocks") ? EINVAL : 0;
}
