/* The running kernel's symbols. Their addresses hold only until it reboots. */
#pragma once

#include "base/buffer.h"
#include "symbols/symtab.h"

/* Fills the table, whose names point into `text`. It stays empty if the addresses are hidden. */
MUST_CHECK struct error *kernel_read_symbols(symtab *table, struct buffer *text);
