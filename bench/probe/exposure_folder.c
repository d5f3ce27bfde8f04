/* The room that the subject takes on the file system of a watched folder. */
#include <sys/statfs.h>

#include "calls.h"
#include "events.h"
#include "exposure.h"
#include "step.h"

static struct {
    const char *folder;   /* or NULL */
    int64_t least_in_use; /* bytes */
    int64_t largest_rise; /* above the least that was in use before it */
} watched;

static int64_t room_in_use(void) {
    struct statfs system;
    if (statfs(watched.folder, &system)) return 0;
    return (int64_t)(system.f_blocks - system.f_bfree) * (int64_t)system.f_bsize;
}

static Error watch_folder(Words *arguments) {
    watched.folder = take_text(arguments);
    watched.least_in_use = room_in_use();
    calls_want(CALL_RELEASES | CALL_DROPS);
    return NULL;
}
STEP("watch-folder", watch_folder, "path:text");

void exposure_note_room(void) {
    if (!watched.folder) return;
    int64_t in_use = room_in_use();
    watched.least_in_use = smaller(watched.least_in_use, in_use);
    watched.largest_rise = larger(watched.largest_rise, in_use - watched.least_in_use);
}

void exposure_report_folder(void) {
    exposure_note_room();
    if (watched.folder) put_number(event("room-used"), watched.largest_rise);
}
