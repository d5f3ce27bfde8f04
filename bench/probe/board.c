/* The requests about the machine itself. */
#include <fcntl.h>
#include <linux/random.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "guest_timers.h"
#include "mounts.h"
#include "requests.h"

Error board_describe(Words *arguments, Buffer *reply) {
    (void)arguments;
    struct utsname system;
    if (uname(&system)) return system_failure("uname");
    put_text(reply, system.machine);
    put_text(reply, system.release);
    put_number(reply, geteuid());
    put_number(reply, getpid());
    put_number(reply, sysconf(_SC_NPROCESSORS_ONLN));
    put_number(reply, (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    put_number(reply, getauxval(AT_HWCAP));
    put_number(reply, may_mount());
    return NULL;
}

/* The content of a file, or no word at all if it cannot be read. */
Error board_read(Words *arguments, Buffer *reply) {
    static Buffer content;
    if (read_file(&content, "%s", take_text(arguments)))
        put_bytes(reply, content.data, content.size);
    return NULL;
}

Error board_executable(Words *arguments, Buffer *reply) {
    put_number(reply, access(take_text(arguments), X_OK) == 0);
    return NULL;
}

/* Guests restored from one snapshot start with the same random pool and a stale date. */
Error board_reseed(Words *arguments, Buffer *reply) {
    (void)reply;
    Words seed = take_word(arguments);
    struct timespec date = {.tv_sec = take_number(arguments)};
    int bits = 8 * seed.size;
    int fd = open("/dev/urandom", O_WRONLY | O_CLOEXEC);
    bool seeded = fd >= 0 && write_all(fd, seed.data, seed.size) &&
                  ioctl(fd, RNDADDTOENTCNT, &bits) == 0 && ioctl(fd, RNDRESEEDCRNG) == 0;
    Error error = NULL;
    if (!seeded || clock_settime(CLOCK_REALTIME, &date))
        error = system_failure("cannot reseed the guest");
    close(fd);
    return error ? error : guest_timers_restart();
}
