/* A function may begin with a loop, and then its first instruction runs more often than it is
 * called. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether any direct jump in the function's code, which is this machine's, leads to its start. */
bool jumps_to_own_start(const uint8_t *code, size_t size);
