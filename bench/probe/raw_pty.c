#include "raw_pty.h"

#include <fcntl.h>
#include <stdlib.h>
#include <termios.h>

Error raw_pty_open(int *ours, int *theirs) {
    *theirs = -1;
    *ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (*ours >= 0 && unlockpt(*ours) == 0)
        *theirs = open(ptsname(*ours), O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios mode;
    if (*theirs < 0 || tcgetattr(*theirs, &mode))
        return system_failure("cannot make a pseudo-terminal");
    cfmakeraw(&mode);
    if (tcsetattr(*theirs, TCSANOW, &mode))
        return system_failure("cannot set up a pseudo-terminal");
    return NULL;
}
