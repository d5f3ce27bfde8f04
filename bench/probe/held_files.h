/* What the subject has made and still holds, mapped or not: files, memfds, SysV segments and shared
 * memory. To the kernel, each of those is a file. */
#pragma once
#include "registers.h"
#include "usage.h"

/* Follows those in RAM. The step "follow-files" follows those on disk too. */
void held_files_follow(void);
/* A call of the class CALL_CREATES has succeeded. */
void held_files_note_made(pid_t tid, const Registers *call, long result);
void held_files_note_rename(void);

bool held_files_are_in_ram(void);
/* Adds to a reading of these address spaces what they hold and do not map, and makes `shared` all
 * that they hold. */
void held_files_add_to(Usage *usage, const pid_t *tids, size_t count);
int64_t held_files_on_disk(void);
/* Fails if there were too many to follow. */
Error held_files_report(void);
