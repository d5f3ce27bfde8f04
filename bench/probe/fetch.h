/* Sends the subject's files to the host. It is part of a job, since only the supervisor sees the
 * subject's mounts and its root. */
#pragma once
#include "base.h"

/* Reports what the step "watch-outputs" named. The subject is dead by now, however the run went. */
void fetch_report_outputs(void);
