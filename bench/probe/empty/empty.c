/* The least that a subject can be: it says that it is ready, and echoes. What it measures is the
 * bench's overhead. */
#include <unistd.h>

int main(void) {
    char text[256] = "READY\n";
    for (ssize_t size = 6; size > 0; size = read(STDIN_FILENO, text, sizeof text))
        if (write(STDOUT_FILENO, text, size) != size) return 1;
    return 0;
}
