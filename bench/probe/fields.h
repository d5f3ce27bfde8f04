/* Checks a message against its fields in messages.h, so that whatever then takes its words can
 * trust them. */
#pragma once
#include "base.h"

Error fields_check(const char *name, const char *fields, Words words);
