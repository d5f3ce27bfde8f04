/* The file that `{output}` names. The subject may add a suffix to that name, as tesseract does. */
#pragma once
#include "message.h"

/* Removes what an earlier process wrote. */
void output_file_remove(const char *name);
/* Reads it into the message. Returns NULL, or what is wrong, as a phrase about the subject. */
const char *output_file_read(const char *name, Message *message);
