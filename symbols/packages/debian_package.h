/* Which package installed a file, from dpkg's own lists: dpkg-query takes longer than a report. */
#pragma once

#include "base/buffer.h"

/* Fills an empty buffer with the name, or returns false. */
bool debian_package_of(const char *path, struct buffer *package);
