/* A dynamically linked subject. It does what each of its arguments says, and prints a line for it.
 *
 *   self          where /proc/self/exe leads
 *   again         runs itself by that link, with `self`
 *   thread        ends a thread with pthread_exit, for which glibc opens libgcc_s
 *   open=PLUG_IN  opens it, from another working directory
 *   run=COMMAND   gives it to the target's shell
 *   maps=NAME     the path of a mapped file that has this in its name */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *leave(void *result) { pthread_exit(result); }

static void open_plug_in(const char *name) {
    char path[PATH_MAX];
    if (!realpath(name, path) || chdir("/")) exit(1);
    puts(dlopen(path, RTLD_NOW) ? "opened" : dlerror());
}

static void print_mapping(const char *name) {
    char line[PATH_MAX];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, name)) {
            fputs(strchr(line, '/'), stdout);
            return;
        }
    puts("not mapped");
}

int main(int count, char **arguments) {
    char self[PATH_MAX] = "";
    pthread_t thread;
    setbuf(stdout, NULL);
    for (int i = 1; i < count; i++) {
        const char *word = arguments[i], *value = word + strcspn(word, "=") + 1;
        if (!strcmp(word, "self") && readlink("/proc/self/exe", self, sizeof self - 1) > 0)
            puts(self);
        if (!strcmp(word, "again")) execl("/proc/self/exe", "again", "self", NULL);
        if (!strcmp(word, "thread") && !pthread_create(&thread, NULL, leave, NULL))
            puts(pthread_join(thread, NULL) ? "lost" : "joined");
        if (!strncmp(word, "open=", 5)) open_plug_in(value);
        if (!strncmp(word, "run=", 4) && system(value)) return 1;
        if (!strncmp(word, "maps=", 5)) print_mapping(value);
    }
    return 0;
}
