/* Notes and errors on standard error. Their text is escaped, since it can hold the target's names.
 */
#pragma once

#include "base/error.h"

PRINTF(1, 2) void print_message(const char *format, ...);
/* Prints and consumes the error. */
void print_error_message(struct error *error);

extern const struct notes stderr_notes;
/* False while a pipe is full, or a terminal has been stopped. */
bool stderr_has_room(void);
