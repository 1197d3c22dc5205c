/* Whether a process's anonymous memory holds a copy of a file's text, at the address that the text
 * would have. */
#pragma once

#include "unwind/address_space.h"

enum likeness { SAME_TEXT, OTHER_TEXT, NO_TEXT_YET };

/* `mapping` gives the place and the bias. */
enum likeness compare_text(const struct elf_file *file, const struct memory_reader *memory,
                           const struct mapping *mapping);

struct file_part {
    uint64_t start, size, offset;
};

/* For a process whose past is unknown. `part` is any mapping that it has of `file`. If `hole` holds
 * the file's text, this changes it to the mapping that was there. */
bool find_copied_text(const struct elf_file *file, const struct memory_reader *memory,
                      struct memory_range hole, struct file_part *part);
