/* Where the program in disk/ mounts the disk whose power is cut. It is below /dev, since a job that
 * has entered a subject's root still sees that. */
#pragma once

#define CUT_DISK "/dev/hilbench-disk"
#define CUT_DISK_FILES CUT_DISK "/files" /* what takes the place of a folder of the subject's */
