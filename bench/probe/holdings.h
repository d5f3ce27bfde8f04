/* What the subject has made and still holds, mapped or not: files, memfds, SysV segments and shared
 * memory. */
#pragma once
#include "registers.h"
#include "usage.h"

/* Those in RAM. */
void holdings_follow(void);
/* Files on disk too. If its argument is 1, `holdings_report` lists them. */
Error holdings_follow_files(Words *arguments);
void holdings_note_made(pid_t tid, const Registers *call, long result);
void holdings_note_rename(void);
/* For a subject whose calls cannot be read. */
void holdings_search_descriptors(void);

bool holdings_are_in_ram(void);
/* Adds to a reading of these address spaces what they hold and do not map, and makes `shared` all
 * that they hold. */
void holdings_add_to(Usage *usage, const pid_t *tids, size_t count);
int64_t holdings_on_disk(void);
/* Fails if there were too many to follow. */
Error holdings_report(void);
