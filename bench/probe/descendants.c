#include "descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A fork bomb makes orphans without end. */
enum { MOST_ROUNDS = 4, MOST_COMPARED = 2048 };

/* Any process of the machine. */
typedef struct {
    pid_t process, parent;
} Child;

static struct {
    Buffer processes; /* pid_t: those found so far, which are searched in turn */
    Buffer threads;   /* Descendant: the result */
    Buffer everyone;  /* Child: only if the kernel does not list a thread's children */
    Buffer text;      /* the file last read */
} search;

/* For a kernel that does not list a thread's children. */
static void list_everyone(void) {
    DIR *entries = opendir("/proc");
    if (!entries) return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        Child child = {atoi(entry->d_name), 0};
        if (!child.process || !read_file(&search.text, "/proc/%d/stat", child.process)) continue;
        const char *name_end = strrchr(search.text.data, ')');
        if (name_end && sscanf(name_end, ") %*c %d", &child.parent) == 1)
            buffer_add(&search.everyone, &child, sizeof child);
    }
    closedir(entries);
}

static void add_children(pid_t process, pid_t tid) {
    if (search.everyone.size) {
        if (tid != process) return;
        const Child *all = (const Child *)search.everyone.data;
        for (size_t i = 0; i < search.everyone.size / sizeof *all; i++)
            if (all[i].parent == process)
                buffer_add(&search.processes, &all[i].process, sizeof(pid_t));
        return;
    }
    read_file(&search.text, "/proc/%d/task/%d/children", process, tid);
    char *next = search.text.data;
    for (pid_t child; (child = strtol(next, &next, 10));)
        buffer_add(&search.processes, &child, sizeof child);
}

static void add_threads(pid_t process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *entries = opendir(path);
    if (!entries) {
        /* It has ended since everyone was listed, and its children may have lived on. */
        if (search.everyone.size) add_children(process, process);
        return;
    }
    for (struct dirent *entry; (entry = readdir(entries));) {
        Descendant thread = {atoi(entry->d_name), process};
        if (!thread.tid) continue;
        buffer_add(&search.threads, &thread, sizeof thread);
        add_children(process, thread.tid);
    }
    closedir(entries);
}

static bool was_found(pid_t process) {
    const pid_t *found = (const pid_t *)search.processes.data;
    for (size_t i = 0; i < search.processes.size / sizeof *found; i++)
        if (found[i] == process) return true;
    return false;
}

/* A process whose parent ended during the search has become ours, after we had listed ours. */
static void add_orphans(pid_t self) {
    read_file(&search.text, "/proc/%d/task/%d/children", self, self);
    char *next = search.text.data;
    for (pid_t child; (child = strtol(next, &next, 10));)
        if (!was_found(child)) buffer_add(&search.processes, &child, sizeof child);
}

const Descendant *descendants_list(size_t *count) {
    pid_t self = getpid();
    search.processes.size = search.threads.size = search.everyone.size = 0;
    if (!read_file(&search.text, "/proc/%d/task/%d/children", self, self)) list_everyone();
    add_children(self, self);
    size_t searched = 0;
    for (int round = 1;; round++) {
        for (; searched < search.processes.size / sizeof(pid_t); searched++)
            add_threads(((pid_t *)search.processes.data)[searched]);
        if (round == MOST_ROUNDS || searched > MOST_COMPARED) break;
        add_orphans(self);
        if (searched == search.processes.size / sizeof(pid_t)) break;
    }
    *count = search.threads.size / sizeof(Descendant);
    return (const Descendant *)search.threads.data;
}

void descendants_signal(int number) {
    size_t count;
    const Descendant *threads = descendants_list(&count);
    pid_t last_group = 0;
    for (size_t i = 0; i < count; i++) {
        if (threads[i].tid != threads[i].process) continue;
        /* A whole group at once, since a fork bomb outruns any list. */
        pid_t group = number == SIGKILL ? getpgid(threads[i].process) : -1;
        if (group <= 0 || group == getpgrp())
            kill(threads[i].process, number);
        else if (group != last_group)
            kill(-group, number);
        last_group = group;
    }
}
