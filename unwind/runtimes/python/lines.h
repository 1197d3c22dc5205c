/* A code object's co_linetable, which gives the source line of each instruction. */
#pragma once

#include "base/cursor.h"

/* `offset` is in bytes, and negative before the first instruction. An instruction that has no line
 * gets that of the one before it. 0 if the table does not reach that far. */
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, int64_t offset);
/* Of the code's first instruction that has one, from 1; or 0. */
uint32_t python_first_column(unsigned minor, struct cursor table);
