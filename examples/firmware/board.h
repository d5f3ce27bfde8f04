/* What main.c needs of the board: a console, a clock, and a count of the RAM in use. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* semihosting.c. For a UART, replace that file. */

typedef enum { CONSOLE_OUTPUT, CONSOLE_LOG } Console;

/* The next byte, or -1 at the end of the input. */
int console_read(void);
void console_write(Console console, const char *text);
_Noreturn void board_exit(int status);

/* startup.c */

void ticks_start(void);
/* The ticks of the processor's clock since ticks_start. */
uint32_t ticks_stop(void);

/* The bytes of .data and .bss. */
size_t static_ram(void);
/* The most bytes that the stack has held since reset. */
size_t deepest_stack(void);
