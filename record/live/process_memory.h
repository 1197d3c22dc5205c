/* Reads a living process's memory, without stopping it. */
#pragma once

#include "unwind/snapshot.h"

/* It takes at most SNAPSHOT_MOST_RANGES at once, and reads nothing where prof may not. */
struct memory_reader process_memory(uint32_t pid);
