/* The two commands of `prof stat --vs`, made ready to run on equal terms.
 *
 * A shell's start would count as a change, so a quoted command is split into words here, and runs
 * directly. If it does need a shell, the other command gets one too. */
#pragma once

#include "analysis/verdict.h"
#include "base/intern.h"

struct command_pair {
    string_vec words[SIDES]; /* each ends with NULL */
    const char *texts[SIDES];
    struct strings strings;
};

/* `pair` starts zeroed. `new_words` may also be one quoted command. */
MUST_CHECK struct error *command_pair_init(struct command_pair *pair, const char *old_text,
                                           char *const *new_words);
void command_pair_deinit(struct command_pair *pair);
