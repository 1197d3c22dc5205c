/* --processes as text, as separated values and as JSON. */
#pragma once

#include "analysis/threading/process_tree.h"
#include "base/json.h"
#include "report/text/table.h"

/* Branches that cost less than `limit` percent are left out. */
MUST_CHECK struct error *processes_print(const struct process_tree *tree, double limit,
                                         const struct screen *screen);
/* Adds the keys "processes" and "commands" to an open object. */
void processes_json(const struct process_tree *tree, struct json *json);

/* A command that is too long for the screen, less `taken` columns, keeps only its program and the
 * words that look like files: the rest is mostly the same for every run of a compiler. */
const char *command_to_fit(const char *command, const struct screen *screen, size_t taken,
                           struct buffer *out);
