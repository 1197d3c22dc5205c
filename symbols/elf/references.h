/* Finding the instruction that calls a function or takes its address. */
#pragma once

#include "symbols/elf/elf_file.h"

/* An address inside the nearest such instruction, those before the function first; or 0. It looks
 * only as far as the function's own source file is likely to reach. */
uint64_t find_reference(const struct elf_file *file, uint64_t function);
