/* All that a library takes from a C library, for a build that has none. The firmware supplies the
 * functions. As built-ins, short copies still become loads and stores. */
#pragma once

#define memcmp __builtin_memcmp
#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset
