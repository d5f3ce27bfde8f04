/* All the text that the subject prints, for the host to find the subject's own figures in. The
 * logs keep only the start and the end of it. */
#pragma once
#include "route.h"

/* These do nothing unless the step "keep-transcript" has come. */
void transcript_add(Stream stream, const Message *message, bool ends_line);
/* Hands over what has gathered. That wakes the link, so nothing may be being timed. */
void transcript_report(void);
