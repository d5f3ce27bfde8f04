/* What a job needs to know of the work folder. */
#pragma once

/* As the target sees it, and not as a subject in a root does. */
const char *workdir_path(void);
