/* A pool numbers its threads, so "worker-17" belongs with "worker-*". */
#pragma once

#include "base/buffer.h"

/* Replaces the buffer's contents, and returns them. */
const char *thread_family(const char *name, struct buffer *family);
