/* Requests to the kernel's device-mapper. */
#pragma once
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>

#include "base.h"

#define MAPPER_CONTROL "/dev/mapper/control"

/* The header of a request with no table, about the device of that name. */
struct dm_ioctl mapper_header(const char *name);
/* `request` may be followed by its table. It is overwritten by the reply. */
bool mapper_ask(int command, struct dm_ioctl *request);
