/* The functions that serve the requests of messages.h. Each takes the request's fields, which have
 * been checked, and adds those of its reply. */
#pragma once
#include "base.h"

typedef Error Request(Words *arguments, Buffer *reply);

/* board.c */
Request board_describe, board_read, board_executable, board_reseed;

/* clock.c */
Request clock_simulate;

/* workdir.c: once it is open, it is the current directory. */
Request workdir_open, workdir_open_lasting, workdir_drop_lasting, workdir_remove;
void workdir_close(void);
/* Free bytes, or -1 if the file system does not say. */
int64_t workdir_room(void);

/* files.c */
Request file_begin, file_append, file_append_raw, file_commit, file_copy, file_make_folder;
void file_abandon(void);

/* cache.c */
Request cache_open, cache_keep, cache_recall;

/* lock.c */
Request lock_hold, lock_dismiss;

/* terminal.c */
Request terminal_open, terminal_type;
void terminal_close(void);

/* job.c */
Request job_start, job_open, job_resume, job_poll;
void job_abort(void);
/* A supervisor sees only the jobs that began before its own. */
bool job_any_is_running(void);
