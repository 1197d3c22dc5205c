/* Lines in the margin of a listing, from each jump to its target.
 *
 * Jumps to one target share a lane. Short jumps get their lanes first, and one that finds none free
 * has only a mark of its direction. */
#pragma once

#include "analysis/annotate/annotate.h"

enum { JUMP_LANES = 4 };

struct jump_row {
    uint32_t target;           /* the place of the instruction that it jumps to, or NO_ID */
    uint8_t lanes[JUMP_LANES]; /* which ways the line in each goes from here */
    bool is_target, is_drawn;
};

struct jump_arrows {
    VEC(struct jump_row) rows; /* one for each instruction */
    size_t width;              /* the lanes in use */
    bool any;
};

/* Deinit is safe on zeroed arrows, and after init failed. */
MUST_CHECK struct error *jump_arrows_init(struct jump_arrows *arrows,
                                          const struct annotated_function *function);
void jump_arrows_deinit(struct jump_arrows *arrows);

/* The margin of an instruction: equally wide for all, with a space at its end unless it is empty.
 */
struct short_text jump_arrows_at(const struct jump_arrows *arrows, size_t instruction);

/* SIZE_MAX unless it jumps to another in the listing. */
static inline size_t jump_arrows_target(const struct jump_arrows *arrows, size_t instruction)
{
    return arrows->rows.at[instruction].target == NO_ID ? SIZE_MAX
                                                        : arrows->rows.at[instruction].target;
}
