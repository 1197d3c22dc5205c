/* Shortens a function's name to a width, by leaving out what says least. */
#pragma once

#include "base/buffer.h"

/* Appends `name`, which has been escaped. For as long as it is too wide, it loses its return type,
 * its parameters, its template arguments, its namespaces from the outermost on, and its middle.
 * Suffixes, such as " (inlined)", stay until that last step. */
void fit_name(const char *name, size_t width, struct buffer *out);
