/* The code of one recorded object: its bytes, functions, lines and inline frames, taken only from
 * files whose identity matches. Addresses are those of the object's locations. */
#pragma once

#include "symbols/dwarf/function_bounds.h"
#include "symbols/dwarf/source_frame.h"
#include "symbols/symbolize_options.h"

struct object_symbols;

/* Fails, with the cause and the remedy, unless the object's own file is found. Lines and inline
 * frames follow options->depth. The profile, options and warnings must outlive the result. */
MUST_CHECK struct error *object_symbols_open(const struct profile *profile, uint32_t object,
                                             const struct symbolize_options *options,
                                             struct warnings *warnings,
                                             struct object_symbols **code);
void object_symbols_destroy(struct object_symbols *code);

/* EM_X86_64 and so on. */
unsigned object_symbols_machine(const struct object_symbols *code);
/* NULL unless the file has them all. */
const uint8_t *object_symbols_bytes(const struct object_symbols *code, uint64_t address,
                                    size_t size);

/* Adds the function around the address, with its clones and cold parts, to `ranges`, which stays
 * sorted and free of repeats. Adds nothing if neither symbols nor unwind tables give its bounds. */
MUST_CHECK struct error *object_symbols_add_function(struct object_symbols *code, uint64_t address,
                                                     code_ranges *ranges);
/* The linked name of the symbol around the address, such as a call's target, or NULL. */
const char *object_symbols_find(struct object_symbols *code, uint64_t address, uint64_t *start);
/* Replaces `frames` with the one or more at the address, innermost first. */
MUST_CHECK struct error *object_symbols_frames_at(struct object_symbols *code, uint64_t address,
                                                  source_frames *frames);
