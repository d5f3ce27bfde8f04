#include "census.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    pid_t process, parent;
} Child;

static Buffer text, processes, members, everyone;

/* For a kernel that does not list a thread's children. */
static void list_everyone(void) {
    DIR *entries = opendir("/proc");
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        Child child = {atoi(entry->d_name), 0};
        if (!child.process || !read_file(&text, "/proc/%d/stat", child.process)) continue;
        const char *name_end = strrchr(text.data, ')');
        if (name_end && sscanf(name_end, ") %*c %d", &child.parent) == 1)
            buffer_add(&everyone, &child, sizeof child);
    }
    if (entries) closedir(entries);
}

static void add_children(pid_t process, pid_t tid) {
    if (everyone.size) {
        const Child *all = (const Child *)everyone.data;
        for (size_t i = 0; tid == process && i < everyone.size / sizeof *all; i++)
            if (all[i].parent == process) buffer_add(&processes, &all[i].process, sizeof(pid_t));
        return;
    }
    read_file(&text, "/proc/%d/task/%d/children", process, tid);
    char *next = text.data;
    for (pid_t child; (child = strtol(next, &next, 10));)
        buffer_add(&processes, &child, sizeof child);
}

static void add_threads(pid_t process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *entries = opendir(path);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        Member member = {atoi(entry->d_name), process};
        if (!member.tid) continue;
        buffer_add(&members, &member, sizeof member);
        add_children(process, member.tid);
    }
    if (entries) closedir(entries);
}

const Member *census(size_t *count) {
    pid_t self = getpid();
    processes.size = members.size = everyone.size = 0;
    if (!read_file(&text, "/proc/%d/task/%d/children", self, self)) list_everyone();
    add_children(self, self);
    for (size_t i = 0; i < processes.size / sizeof(pid_t); i++)
        add_threads(((pid_t *)processes.data)[i]);
    *count = members.size / sizeof(Member);
    return (const Member *)members.data;
}

void census_signal(int number) {
    size_t count;
    const Member *found = census(&count);
    pid_t last_group = 0;
    for (size_t i = 0; i < count; i++) {
        if (found[i].tid != found[i].process) continue;
        /* A whole group at once, since a fork bomb outruns any list. */
        pid_t group = number == SIGKILL ? getpgid(found[i].process) : -1;
        if (group <= 0 || group == getpgrp())
            kill(found[i].process, number);
        else if (group != last_group)
            kill(-group, number);
        last_group = group;
    }
}

Load census_load(void) {
    Load load = {0};
    if (read_file(&text, "/proc/loadavg"))
        sscanf(text.data, "%*s %*s %*s %d/%d %d", &load.running, &load.tasks, &load.newest);
    return load;
}
