/* Adds up what a subject's writes would put on flash, as a page cache would write them back.
 *
 * The kernel's own count is 0 on a tmpfs and is missing without I/O accounting, so it is not used.
 * Between two write-backs, a file is charged the bytes that were written to it or the whole pages
 * that changed, whichever is more. */
#pragma once
#include <sys/types.h>

#include "base.h"

typedef struct WornFile WornFile;

/* The file behind a descriptor, or NULL if that stores nothing, as a socket or a memfd. */
WornFile *wear_file_of(pid_t tid, long fd);
/* The same for an address that is in a shared mapping, with its offset in the file. */
WornFile *wear_file_at(pid_t tid, uint64_t address, int64_t *offset);

void wear_note_write(WornFile *file, int64_t offset, int64_t size);
/* The file is being mapped, shared. */
void wear_note_mapping(WornFile *file, pid_t tid, long fd);
/* It can now be changed with no system call, so from here on its pages are compared. */
void wear_note_writable(WornFile *file);
/* Reads how much of its mappings a process has dirtied, before a sync or an unmapping hides that.
 * With NULL, of every file. */
void wear_note_dirty_pages(WornFile *file, pid_t tid);
/* A process has synced that part of the file. */
void wear_sync(WornFile *file, pid_t tid, int64_t offset, int64_t size);
void wear_write_back_all(void);

/* No figure can be given. The first reason is the one that is reported. */
void wear_give_up(const char *why);
void wear_report(void);
