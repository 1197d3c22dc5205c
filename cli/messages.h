/* Warnings and errors on standard error. Their text is escaped, since it can hold the target's
 * names.
 */
#pragma once

#include "base/error.h"
#include "base/warning.h"

PRINTF(1, 2) void print_message(const char *format, ...);
/* Prints and consumes the error. */
void print_error_message(struct error *error);

/* The list whose warnings are printed as they come, each once. */
struct warnings *user_warnings(void);
/* False while a pipe is full, or a terminal has been stopped. */
bool stderr_has_room(void);
